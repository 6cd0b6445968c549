package sshrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"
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

func waitFor(ctx context.Context, c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Conn) serverIs(name string) bool {
	return bytes.HasPrefix(c.client.ServerVersion(), []byte("SSH-2.0-"+name))
}

// signal sends TERM, and then KILL. It reports whether it saw every process go. It returns at the latest when the link is closed.
func (p *process) signal(ctx context.Context) bool {
	send := func(name string) bool {
		sent, _ := p.channel.SendRequest("signal", true, ssh.Marshal(struct{ Name string }{name}))
		return sent
	}
	switch openSSH := p.conn.serverIs("OpenSSH"); {
	case p.conn.serverIs("dropbear"): // it would signal the shell alone, and orphan its children
	case openSSH && p.as.Sudo: // no sshd can signal what sudo started
	case send("TERM"), !openSSH, p.conn.client.User() != "root": // older ones will not signal root's sessions
		if sleep(ctx, signalGrace) {
			send("KILL")
		}
		return false
	}
	return p.kill(ctx) == nil
}

// kill signals the command from a second session or, if the server has no room for that, a second login.
func (p *process) kill(ctx context.Context) error {
	cmd := Command{Line: children + "leaders=$(" + siblings + "); " + killTrees, Sh: true, As: p.as, ours: true}
	cmd.Mark, cmd.shArgs = "", "$PPID $$"
	known := p.as.Sudo && closed(p.gate.became)
	if known {
		cmd.Line = fmt.Sprint(children, "leaders=", p.gate.leader, "; ", killTrees)
	}
	// Not ctx: stopping this command in its turn would start yet another.
	err := p.conn.Run(context.Background(), cmd)
	if !errors.Is(err, errNoSession) || !known {
		return err
	}
	second, err := p.conn.redial(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, second.Close)()
	defer second.Close()
	return second.Run(context.Background(), cmd)
}

const children = `children() { cat "/proc/$1/task/$1/children" 2>/dev/null || pgrep -P "$1"; }; `

// siblings prints the first process of each other session on this connection. Under OpenSSH and Dropbear,
// and not under every server, those are the children of one process that serves nobody else.
// It takes that process as $1, and its own session as $2.
const siblings = `for pid in $(children $1); do [ $pid = $2 ] || echo $pid; done`

// killTrees ends $leaders, and fails if any process is left. Under OpenSSH each leads a process group.
// Under Dropbear none does, so its descendants are listed before the first of them can be orphaned.
const killTrees = `tree() { echo $1; for child in $(children $1); do tree $child; done; }; ` +
	`pids=$(for pid in $leaders; do kill -s 0 -- -$pid 2>/dev/null && echo -$pid || tree $pid; done); ` +
	`alive() { for pid in $pids; do kill -s 0 -- $pid 2>/dev/null && ! grep -qs '^State:.Z' /proc/$pid/status && return; done; false; }; ` +
	`for signal in TERM KILL; do for pid in $pids; do kill -s $signal -- $pid 2>/dev/null; done; ` +
	`for pause in 1 2; do alive || exit 0; sleep 1; done; done; ! alive`
