package login

import (
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh/agent"
)

// A keyAgent is an SSH agent whose keys are listed when they are first needed. If socket is "", it has no keys.
type keyAgent struct {
	socket string
	listed bool
	keys   []Key
	err    error
	// changes counts how often listAgain has found other keys.
	changes int
	// currentUntil is the latest time for which keys is taken to be right.
	currentUntil time.Time
	// conns are the connections that the keys sign through. A login may still be using the keys of an earlier list.
	conns []net.Conn
}

func (a *keyAgent) list() []Key {
	if a.listed || a.socket == "" {
		return a.keys
	}
	a.listed = true
	var conn net.Conn
	if a.keys, conn, a.err = listAgent(a.socket); a.err == nil {
		a.conns = append(a.conns, conn)
	}
	return a.keys
}

// listAgain takes the agent's keys as they are at some time after since, so that logins which wait for one list can
// share the next. If the agent does not answer, it keeps the old keys and does not ask again for a while.
func (a *keyAgent) listAgain(since time.Time) {
	if !a.listed || a.err != nil || a.currentUntil.After(since) {
		return
	}
	a.currentUntil = time.Now()
	keys, conn, err := listAgent(a.socket)
	if err != nil {
		a.currentUntil = time.Now().Add(time.Minute)
		return
	}
	if slices.EqualFunc(keys, a.keys, func(a, b Key) bool { return sameKey(a.PublicKey(), b.PublicKey()) }) {
		conn.Close()
		return
	}
	a.keys = keys
	a.conns = append(a.conns, conn)
	a.changes++
}

// listAgent returns an agent's keys, which sign through the returned connection.
func listAgent(socket string) (keys []Key, _ net.Conn, _ error) {
	const timeout = 5 * time.Second
	conn, err := net.DialTimeout("unix", socket, timeout)
	if err != nil {
		return nil, nil, err
	}
	// The agent client has no timeout of its own.
	timer := time.AfterFunc(timeout, func() { conn.Close() })
	defer timer.Stop()
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	for i, signer := range signers {
		keys = append(keys, Key{Signer: signer, Label: fmt.Sprintf("agent key %d", i+1)})
	}
	return keys, conn, nil
}

func (a *keyAgent) close() {
	for _, conn := range a.conns {
		conn.Close()
	}
}
