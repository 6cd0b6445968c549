package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Command is a line for the remote user's login shell.
//
// With nothing else set it is sent as typed, as ssh would send it. With Prove, Sh, Env,
// Sudo or Mark it is composed: it then works under any login shell, leaves out what start-up
// files print, and succeeds only if the host shows that it began. That needs sh on the host.
type Command struct {
	Line string
	// Prove asks for a composed command with nothing else added.
	Prove bool
	// Sh runs Line with sh, in the login user's home, whatever the login shell is.
	Sh bool
	// Env holds KEY=value strings. They do not depend on the server's AcceptEnv.
	Env []string
	As
	// Stdin is nil for no input.
	Stdin io.Reader
	// Stdout and Stderr may be nil. Each is written from its own goroutine, and never after Run returns.
	Stdout, Stderr io.Writer

	rawTTY bool // the terminal carries binary data
	// shArgs are words for the script of Sh. They are expanded by the session's first process, before any sudo.
	shArgs string
	// hangUp, once closed, ends the session of a composed command without waiting for that.
	hangUp <-chan struct{}
	// ours is set for roster's own helpers, which are given no agent.
	ours bool
}

// As says how work runs on a host. The zero value runs it as the login user, with no terminal.
type As struct {
	// Sudo runs the work as SudoUser. If that is the login user, it needs no program.
	Sudo bool
	// SudoUser is whom to become; "" is root.
	SudoUser string
	// SudoPassword is given only if sudo asks. Without one, sudo is told not to ask.
	SudoPassword string
	// Become is the program that Sudo uses: "sudo" or [Doas]. "" is sudo.
	Become string
	// TTY gives the work a terminal, which merges stderr into stdout.
	TTY bool
	// Mark, if set, is a word by which [Conn.Marked] can find the work for as long as it runs.
	Mark string
}

// becomeTimeout bounds the wait for sudo to start its command. It allows for a second factor on a telephone.
const becomeTimeout = 2 * time.Minute

// Run runs a command and waits for it. An exit status other than zero is an
// [*ExitError]. If ctx ends first, the command is ended as far as the server allows.
func (c *Conn) Run(ctx context.Context, cmd Command) error {
	if err := cmd.check(); err != nil {
		return err
	}
	defer c.closeAfter(ctx, stopTimeout+time.Second)()
	p, err := c.start(ctx, cmd)
	if ctx.Err() != nil && ResultOf(err).Status == Lost {
		return stopped(ctx, false) // the server never said whether it began
	}
	if err != nil {
		return err
	}
	defer p.release()
	if err := p.wait(ctx, cmd.hangUp); err != nil {
		return err
	}
	if p.exit == nil {
		<-p.drained // the channel is closed, so this is what had already arrived
		return c.lost()
	}
	p.drain(ctx)
	return p.outcome(cmd)
}

func (cmd Command) check() error {
	switch {
	case slices.ContainsFunc(cmd.Env, func(entry string) bool { return strings.Index(entry, "=") < 1 || entry[0] == '-' }):
		return errors.New("each entry of Env must be KEY=value")
	case cmd.program() != "sudo" && cmd.program() != Doas:
		return fmt.Errorf("%q is neither sudo nor doas", cmd.Become)
	}
	return nil
}

func (c *Conn) start(ctx context.Context, cmd Command) (*process, error) {
	composed, line := cmd.composed(), cmd.Line
	cmd.Sudo = c.switchesUser(cmd.As)
	var g *gate
	if composed {
		g = newGate(cmd.As)
		line = cmd.compose(g)
	}
	const dropbearLimit = 9000 // past it, Dropbear drops the connection
	if len(line) > dropbearLimit && c.serverIs("dropbear") {
		return nil, fmt.Errorf("the command comes to %d bytes, which is past Dropbear's limit of %d; send it as a script", len(line), dropbearLimit)
	}
	s, err := c.openSession(ctx)
	if err != nil {
		return nil, err
	}
	p := newProcess(c, s, g, cmd)
	if !cmd.ours {
		c.forwardAgent(s)
	}
	if cmd.TTY {
		err = c.request(s, "pty-req", ptyRequest(cmd.rawTTY), "a terminal")
	}
	if err == nil {
		c.started.Store(true)
		err = c.request(s, "exec", struct{ Line string }{line}, "the command")
	}
	if err != nil {
		p.release()
		return nil, err
	}
	go p.feed(cmd)
	return p, nil
}

// ptyRequest asks for a terminal that echoes no password and adds no carriage returns.
func ptyRequest(raw bool) any {
	off := []byte{ssh.ECHO, ssh.ECHONL, ssh.OPOST}
	if raw {
		off = append(off, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.IXON, ssh.IXOFF, ssh.ICRNL, ssh.INLCR, ssh.IGNCR, ssh.ISTRIP)
	}
	return terminalRequest("dumb", WindowSize{Columns: 200, Rows: 50}, off)
}
