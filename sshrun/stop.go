package sshrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/retry"
)

const (
	// signalGrace is how long a command has to obey each of TERM and KILL.
	signalGrace = 2 * time.Second
	// stopTimeout also allows for starting a second session, or a second login, to send them.
	stopTimeout = 2*signalGrace + 2*time.Second
)

// stop ends the command, and reports whether it and all that held its output are gone.
// Just closing the connection would leave it running.
func (p *process) stop() bool {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	swept := make(chan bool, 1)
	go func() { swept <- p.signal(ctx) }()
	if !waitFor(ctx, p.exited) || !waitFor(ctx, p.drained) || p.exit == nil {
		return false
	}
	// Dropbear ends a session with its shell, whatever children still hold the output.
	if p.conn.serverIs("dropbear") {
		select {
		case gone := <-swept:
			return gone
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (c *Conn) serverIs(name string) bool {
	return bytes.HasPrefix(c.client.ServerVersion(), []byte("SSH-2.0-"+name))
}

// signal sends TERM, and then KILL. It reports whether it saw every process go.
// It returns at the latest when the link is closed.
func (p *process) signal(ctx context.Context) bool {
	send := func(name string) bool {
		sent, _ := p.channel.SendRequest("signal", true, ssh.Marshal(struct{ Name string }{name}))
		return sent
	}
	// Dropbear would signal the shell alone, and no sshd can signal what sudo started.
	openSSH := p.conn.serverIs("OpenSSH")
	if p.conn.serverIs("dropbear") || openSSH && p.as.Sudo {
		return p.kill(ctx) == nil
	}
	// Older versions of OpenSSH refuse to signal root's sessions.
	if sent := send("TERM"); !sent && openSSH && p.conn.client.User() == "root" {
		return p.kill(ctx) == nil
	}
	if retry.Sleep(ctx, signalGrace) {
		send("KILL")
	}
	return false
}

// kill signals the command from a second session or, if the server has no room for that, a second login.
func (p *process) kill(ctx context.Context) error {
	// Only under sudo has the host said which process is the command's.
	known := p.as.Sudo && closed(p.gate.became)
	call := `kill_siblings "$1" "$2"`
	if known {
		call = fmt.Sprint("kill_all ", p.gate.leader)
	}
	cmd := Command{Line: script("processes", "kill") + call, Sh: true, As: p.as, Helper: true, shArgs: "$PPID $$"}
	cmd.Mark = ""
	if p.conn.serverIs("dropbear") {
		cmd.Line = script("orphans") + cmd.Line + ` && no_orphans "$1" "$2"`
	}
	// It is not given ctx: if that ended, Run would start a second kill command to stop this one.
	err := p.conn.Run(context.Background(), cmd)
	if !errors.Is(err, ErrNoSession) || !known { // on another connection it has no siblings to find
		return err
	}
	second, err := p.conn.options.Redial(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, second.Close)()
	defer second.Close()
	// An address can lead to another machine the second time, where that process id is someone else's.
	cmd.Line = fmt.Sprintf("grep -q %s /proc/%d/cmdline || exit 1; %s", p.gate.token, p.gate.leader, cmd.Line)
	return second.Run(context.Background(), cmd)
}
