package login

import (
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// A keyAgent is an SSH agent whose keys are listed once, when they are first needed. If socket is "", it has no keys.
type keyAgent struct {
	socket string
	conn   net.Conn
	listed bool
	keys   []Key
	err    error
}

func (a *keyAgent) list() []Key {
	if a.listed || a.socket == "" {
		return a.keys
	}
	const timeout = 5 * time.Second
	a.listed = true
	a.conn, a.err = net.DialTimeout("unix", a.socket, timeout)
	if a.err != nil {
		return nil
	}
	// The agent client has no timeout of its own.
	timer := time.AfterFunc(timeout, a.close)
	defer timer.Stop()
	var signers []ssh.Signer
	signers, a.err = agent.NewClient(a.conn).Signers()
	for i, signer := range signers {
		a.keys = append(a.keys, Key{signer, fmt.Sprintf("agent key %d", i+1)})
	}
	return a.keys
}

func (a *keyAgent) close() {
	if a.conn != nil {
		a.conn.Close()
	}
}
