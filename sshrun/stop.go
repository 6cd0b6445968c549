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
	for _, signal := range []string{"TERM", "KILL"} {
		ctx, cancel := context.WithTimeout(context.Background(), signalGrace)
		go p.signal(signal)
		ended := waitFor(ctx, p.exited) && waitFor(ctx, p.drained)
		cancel()
		if ended {
			return p.exit != nil
		}
	}
	return false
}

func waitFor(ctx context.Context, c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}

// signal returns at the latest when the link is closed.
func (p *process) signal(name string) {
	sent, err := p.channel.SendRequest("signal", true, ssh.Marshal(struct{ Name string }{name}))
	// Older sshd will not signal root's sessions, and none can signal what sudo started.
	beyondServer := p.as.Sudo || !sent && p.conn.client.User() == "root"
	if err == nil && beyondServer && bytes.HasPrefix(p.conn.client.ServerVersion(), []byte("SSH-2.0-OpenSSH")) {
		_ = p.conn.Run(context.Background(), p.killCommand(name))
	}
}

// killCommand signals the other sessions of its own connection. Under OpenSSH,
// and not under every server, they are the children of one process that serves
// nobody else, and each leads a process group. The shell that sshd starts names
// that parent and itself, and only then becomes sudo.
func (p *process) killCommand(signal string) Command {
	script := `for pid in $(cat "/proc/$1/task/$1/children" 2>/dev/null || pgrep -P "$1"); do ` +
		`[ "$pid" = "$2" ] || kill -s ` + signal + ` -- "-$pid"; done`
	return Command{Line: script, As: p.as, withPIDs: true}
}
