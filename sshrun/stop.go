package sshrun

import (
	"bytes"
	"context"
	"time"

	"golang.org/x/crypto/ssh"
)

// signalGrace is how long a command has to obey each of TERM and KILL.
const signalGrace = 2 * time.Second

// stop ends the command, and reports whether it and all that held its output are gone.
// Just closing the connection would leave it running.
func (p *process) stop() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*signalGrace)
	defer cancel()
	go p.signal(ctx)
	return waitFor(ctx, p.exited) && waitFor(ctx, p.drained) && p.exit != nil
}

func waitFor(ctx context.Context, c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}

// signal sends TERM, and then KILL. It returns at the latest when the link is closed.
func (p *process) signal(ctx context.Context) {
	send := func(name string) bool {
		sent, _ := p.channel.SendRequest("signal", true, ssh.Marshal(struct{ Name string }{name}))
		return sent
	}
	// No sshd can signal what sudo started, and older ones will not signal root's sessions.
	openSSH := bytes.HasPrefix(p.conn.client.ServerVersion(), []byte("SSH-2.0-OpenSSH"))
	if openSSH && p.as.Sudo || !send("TERM") && openSSH && p.conn.client.User() == "root" {
		_ = p.conn.Run(context.Background(), Command{Line: killSiblings, As: p.as, withPIDs: true})
	} else if sleep(ctx, signalGrace) {
		send("KILL")
	}
}

// killSiblings ends the other sessions of its own connection. Under OpenSSH, and
// not under every server, they are the children of one process that serves
// nobody else, and each leads a process group.
const killSiblings = `pids=$(cat "/proc/$1/task/$1/children" 2>/dev/null || pgrep -P "$1"); ` +
	`for signal in TERM KILL; do for pid in $pids; do [ "$pid" = "$2" ] || kill -s $signal -- "-$pid" 2>/dev/null; done; ` +
	`[ $signal = KILL ] || sleep 2; done`
