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
	// signalGrace is how long a command has to exit after each of TERM and KILL.
	signalGrace = 2 * time.Second
	// stopTimeout also allows for starting a second session, or a second login, to send the signals.
	stopTimeout = 2*signalGrace + 2*time.Second
)

// stop ends the command because ctx has ended, and returns the error to report.
// Only closing the connection would leave the command running.
func (p *process) stop(ctx context.Context) error {
	found := p.inspect()
	if found.installer != "" {
		return installingError(ctx, found.installer)
	}
	ended := p.terminate()
	if survivors := p.describe(found.detached); survivors != "" {
		return survivorsError(ctx, survivors)
	}
	return stopError(ctx, ended)
}

// terminate signals the command, and reports whether it and every process that held its output have exited.
func (p *process) terminate() bool {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	allKilled := make(chan bool, 1)
	go func() { allKilled <- p.signal(ctx) }()
	if !waitFor(ctx, p.channel.exited) || !waitFor(ctx, p.drained) || p.channel.exit == nil {
		return false
	}
	// Dropbear closes a session when its shell exits, even if children still hold the output. So the end of the output
	// proves nothing there.
	if p.conn.serverIs("dropbear") {
		select {
		case gone := <-allKilled:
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

// signal sends TERM, and then KILL. It reports whether it confirmed that every process has exited. It returns at the
// latest when the link is closed.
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

// kill signals the command from a second session or, if the server refuses another session, from a second connection.
func (p *process) kill(ctx context.Context) error {
	// The host reports the command's PID only under sudo.
	havePID := p.as.Sudo && isClosed(p.filter.switchedUser)
	call := `kill_siblings "$1" "$2"`
	if havePID {
		call = fmt.Sprint("kill_all ", p.filter.leaderPID)
	}
	cmd := Command{Line: script("processes", "kill") + call, Sh: true, As: p.as, Helper: true, shArgs: "$PPID $$"}
	cmd.Mark = ""
	if p.conn.serverIs("dropbear") {
		cmd.Line = script("orphans") + cmd.Line + ` && no_orphans "$1" "$2"`
	}
	// Do not pass ctx: if it ended, Run would start a second kill command to stop this one.
	err := p.conn.Run(context.Background(), cmd)
	// Without the PID, the command can be found only as a sibling session on the same connection.
	if !errors.Is(err, ErrNoSession) || !havePID {
		return err
	}
	// The address may lead to another machine this time, where the PID belongs to an unrelated process.
	cmd.Line = fmt.Sprintf("grep -q %s /proc/%d/cmdline || exit 1; %s", p.filter.token, p.filter.leaderPID, cmd.Line)
	return p.conn.runOnSecondConnection(ctx, cmd)
}

// runOnSecondConnection logs in again to run one command, and drops that connection if ctx ends.
func (c *Conn) runOnSecondConnection(ctx context.Context, cmd Command) error {
	second, err := c.options.Redial(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, second.Close)()
	defer second.Close()
	return second.Run(context.Background(), cmd)
}
