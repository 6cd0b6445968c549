package sshrun

import (
	"cmp"
	"context"
	"io"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

// A Command is a line for the remote user's shell.
type Command struct {
	Line string
	// Env holds KEY=value strings. They do not depend on the server's AcceptEnv.
	Env []string
	As
	// Stdin is nil for no input.
	Stdin io.Reader
	// Stdout and Stderr may be nil. Each is written from its own goroutine, and never after Run returns.
	Stdout, Stderr io.Writer

	rawTTY   bool // the terminal carries binary data
	withPIDs bool // Line is for sh, with the session's parent as $1 and the session as $2
}

// As says how work runs on a host. The zero value runs it as the login user, with no terminal.
type As struct {
	Sudo bool
	// SudoUser is whom to become; "" is root.
	SudoUser string
	// SudoPassword is given only if sudo asks. Without one, sudo is told not to ask.
	SudoPassword string
	// TTY gives the work a terminal, which merges stderr into stdout.
	TTY bool
}

// Run runs a command and waits for it. An exit status other than zero is an
// [*ExitError]. If ctx ends first, the command is ended as far as the server allows.
func (c *Conn) Run(ctx context.Context, cmd Command) error {
	defer c.closeAfter(ctx, 2*signalGrace+time.Second)()
	p, err := c.start(ctx, cmd)
	if ctx.Err() != nil && ResultOf(err).Status == Lost {
		return stopped(ctx, false) // the server never said whether it began
	}
	if err != nil {
		return err
	}
	defer p.release()
	select {
	case <-p.exited:
	case <-p.sudo.failed():
		return p.sudo.err(nil)
	case <-ctx.Done():
		if !closed(p.exited) {
			return stopped(ctx, p.stop())
		}
	}
	if p.exit == nil {
		<-p.drained // the channel is closed, so this is what had already arrived
		return c.lost()
	}
	p.drain(ctx)
	var exit error
	if p.exit.Code != 0 {
		exit = p.exit
	}
	if p.sudo.refused() {
		return p.sudo.err(p.exit)
	}
	return cmp.Or(exit, p.streamError())
}

func (c *Conn) start(ctx context.Context, cmd Command) (*process, error) {
	channel, requests, err := c.openSession(ctx)
	if err != nil {
		return nil, err
	}
	p := newProcess(c, channel, requests, cmd)
	if cmd.TTY {
		err = c.request(channel, "pty-req", ptyRequest(cmd.rawTTY), "a terminal")
	}
	if err == nil {
		c.started.Store(true)
		err = c.request(channel, "exec", struct{ Line string }{cmd.line(p.sudo)}, "the command")
	}
	if err != nil {
		p.release()
		return nil, err
	}
	go p.feed(cmd)
	return p, nil
}

// line adds Env and sudo in words that any login shell reads alike.
func (cmd Command) line(sudo *sudoGate) string {
	if cmd.withPIDs {
		return "exec sh -c " + shellescape.Quote("exec "+sudo.prefix()+"sh -c "+shellescape.Quote(cmd.Line)+" sh $PPID $$")
	}
	if len(cmd.Env) == 0 && sudo == nil {
		return cmd.Line
	}
	env := ""
	if len(cmd.Env) > 0 {
		env = "env " + shellescape.QuoteCommand(cmd.Env) + " "
	}
	return "exec " + sudo.prefix() + env + `"$SHELL" -c ` + shellescape.Quote(cmd.Line)
}

// ptyRequest asks for a terminal that echoes no password and adds no carriage returns.
func ptyRequest(raw bool) any {
	off := []byte{ssh.ECHO, ssh.ECHONL, ssh.OPOST}
	if raw {
		off = append(off, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.IXON, ssh.IXOFF, ssh.ICRNL, ssh.INLCR, ssh.IGNCR, ssh.ISTRIP)
	}
	var modes []byte
	for _, mode := range off {
		modes = append(modes, mode, 0, 0, 0, 0)
	}
	return struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}{Term: "dumb", Columns: 200, Rows: 50, Modes: append(modes, 0)}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
