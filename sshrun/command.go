package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Command is a line for the remote user's login shell.
//
// The line is wrapped so that it works under any login shell, leaves out what start-up
// files print, and succeeds only if the host shows that it started. That needs sh on the host.
type Command struct {
	Line string
	// Raw sends Line exactly as typed, as ssh would, for a forced command or a host with no sh.
	// Nothing then shows that it started. It cannot be used with Sh, Env or Sudo.
	Raw bool
	// Sh runs Line with sh, in the login user's home, whatever the login shell is.
	Sh bool
	// Env holds KEY=value strings. They do not depend on the server's AcceptEnv, are in no command line
	// on the host, and override what the shell's start-up files set.
	Env []string
	As
	// Stdin is nil for no input.
	Stdin io.Reader
	// Stdout and Stderr may be nil. Each is written from its own goroutine, and never after Run returns.
	Stdout, Stderr io.Writer

	// Binary makes a terminal carry the input unchanged. It has no effect without TTY.
	Binary bool
	// Helper marks a command that works for roster itself, and not for the user. It gets no SSH agent.
	Helper bool
	// AllowBackground lets the command leave a process that holds its output.
	AllowBackground bool

	// shArgs are words for the script of Sh. They are expanded by the session's first process, before any sudo.
	shArgs string
	// hangUp, once closed, ends the session of a wrapped command without waiting for the command.
	hangUp <-chan struct{}
	// holdsEnv leaves Env in its private variables, for a line that applies it to another command: see applyEnvWords.
	holdsEnv bool
}

// As says how work runs on a host. The zero value runs it as the login user, with no terminal.
type As struct {
	// Sudo runs the work as SudoUser. If that is the login user, it needs no program.
	Sudo bool
	// SudoUser is whom to become; "" is root.
	SudoUser string
	// SudoPassword is given only if sudo asks. Without one, sudo is told not to ask.
	SudoPassword string
	// Become is the program that Sudo uses: "sudo" or "doas". "" is sudo.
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
	return p.outcome(cmd, p.drain(ctx))
}

func (cmd Command) check() error {
	switch {
	case slices.ContainsFunc(cmd.Env, func(entry string) bool { return !envEntry.MatchString(entry) }):
		return errors.New("each entry of Env must be KEY=value, with a key of letters, digits and _, and no NUL byte")
	case cmd.program() != "sudo" && cmd.program() != doas:
		return fmt.Errorf("%q is neither sudo nor doas", cmd.Become)
	}
	return nil
}

func (c *Conn) start(ctx context.Context, cmd Command) (*process, error) {
	cmd.Sudo = c.SwitchesUser(cmd.As)
	line := cmd.Line
	var g *gate
	switch {
	case !cmd.Raw && !c.options.Raw:
		g = newGate(cmd.As)
		line = cmd.compose(g, c.serverIs("dropbear"))
	case cmd.Sh || cmd.Sudo || len(cmd.Env) > 0:
		return nil, fmt.Errorf("%w, and sudo, variables, scripts, tasks, reboots and durable work all need sh: %w", ErrRaw, ErrNotStarted)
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
	if !cmd.Helper {
		c.forwardAgent(s)
	}
	if cmd.TTY {
		err = c.request(s, "pty-req", ptyRequest(cmd.Binary), "a terminal")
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
