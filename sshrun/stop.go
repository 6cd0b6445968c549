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

// signal sends TERM, and then KILL. It reports whether it saw every process go. It returns at the latest when the link is closed.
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
	find, known := findSiblings, p.as.Sudo && closed(p.gate.became)
	if known {
		find = fmt.Sprint("leaders=", p.gate.leader, "; ")
	}
	cmd := Command{Line: processTools + find + killLeaders, Sh: true, As: p.as, Helper: true, shArgs: "$PPID $$"}
	cmd.Mark = ""
	if p.conn.serverIs("dropbear") {
		cmd.Line += " && " + noOrphans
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

// processTools defines sh functions. tree prints a process and its descendants, and alive
// tests for a process that is no zombie or, given a negative number, for a process group.
const processTools = `children() { cat /proc/$1/task/*/children 2>/dev/null || pgrep -P $1; }; ` +
	`tree() { echo $1; for child in $(children $1); do tree $child; done; }; ` +
	`alive() { kill -0 $1 2>/dev/null && ! grep -qs '^State:.Z' /proc/$1/status; }; `

// findSiblings sets $leaders to the first process of each other session on this connection. Under OpenSSH
// and Dropbear, and not under every server, those are the children of one process that serves nobody else.
// It takes that process as $1, and its own session as $2. In a container, $1 may be 0, whose child is init.
const findSiblings = `[ $1 -gt 1 ] || exit 1; leaders=$(for pid in $(children $1); do [ $pid = $2 ] || echo $pid; done); `

// killLeaders ends $leaders, and fails if any process is left. Under OpenSSH each leads a process group.
// Under Dropbear none does, so its descendants are listed before the first of them can be orphaned.
const killLeaders = `pids=$(for pid in $leaders; do [ $pid -gt 1 ] || continue; kill -0 -$pid 2>/dev/null && echo -$pid || tree $pid; done); ` +
	`gone() { for pid in $pids; do alive $pid && return 1; done; true; }; ` +
	`for signal in TERM KILL; do for pid in $pids; do kill -$signal $pid 2>/dev/null; done; ` +
	`for pause in 1 2; do gone && break 2; sleep 1; done; done; gone`

// noOrphans fails if the connection has any process but the server $1 and this session $2. Dropbear keeps them all
// in its own process group. Such an orphan is not killed, because it may be from an earlier command.
// One that was just being started gets a second to end by itself.
const noOrphans = `{ group() { read -r stat </proc/$1/stat && set -- ${stat##*) } && state=$1 pgid=$3; }; group $1 && server=$pgid || exit 1; ` +
	`orphans() { own=" $1 $(echo $(tree $2)) "; for dir in /proc/[0-9]*; do pid=${dir##*/}; case $own in *" $pid "*) continue;; esac; ` +
	`group $pid 2>/dev/null && [ $pgid = $server ] && [ $state != Z ] && return; done; false; }; ` +
	`! orphans $1 $2 || { sleep 1; ! orphans $1 $2; }; }`
