package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Command is a command line for the remote user's login shell.
//
// The line is wrapped before it is sent. The wrapped command works under any login shell, omits what the shell's
// startup files print, and succeeds only if the host confirms that it started. Wrapping needs sh on the host.
type Command struct {
	Line string
	// Raw sends Line exactly as typed, as ssh would, for a forced command or a host with no sh. The host then does not
	// confirm that the command started. Raw cannot be used with Sh, Env or Sudo.
	Raw bool
	// Sh runs Line with sh, in the login user's home, whatever the login shell is.
	Sh bool
	// Env holds KEY=value strings. They do not depend on the server's AcceptEnv, do not appear in any command line on
	// the host, and override what the shell's startup files set.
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
	// AllowBackground lets the command leave a background process that keeps its stdout or stderr open.
	AllowBackground bool

	// shArgs are the arguments of Line if Sh is set. The session's first process expands them, before any sudo.
	shArgs string
	// hangUp, once closed, ends the session of a wrapped command without waiting for the command.
	hangUp <-chan struct{}
	// deferEnv leaves the values of Env in their private variables, for a Line that passes them to another command with
	// applyEnvWords.
	deferEnv bool
}

// As says how work runs on a host. The zero value runs it as the login user, with no terminal.
type As struct {
	// Sudo runs the work as SudoUser. If SudoUser is the login user, sudo is not run.
	Sudo bool
	// SudoUser is the user to switch to. The default is root.
	SudoUser string
	// SudoPassword is given only if sudo asks. Without one, sudo is told not to ask.
	SudoPassword string
	// Become is the program that switches user: "sudo", which is the default, or "doas".
	Become string
	// TTY gives the work a terminal, which merges stderr into stdout.
	TTY bool
	// Mark, if set, is a tag by which [Conn.Marked] can find the work for as long as it runs.
	Mark string
}

// becomeTimeout limits the wait for sudo to start its command. It is long enough to approve a second factor on a phone.
const becomeTimeout = 2 * time.Minute

// Run runs a command and waits for it. An exit status other than zero is an
// [*ExitError]. If ctx ends first, the command is stopped, if the server allows that.
func (c *Conn) Run(ctx context.Context, cmd Command) error {
	if err := cmd.check(); err != nil {
		return err
	}
	defer c.closeOnCancel(ctx, 2*inspectTimeout+stopTimeout+time.Second)()
	p, err := c.start(ctx, cmd)
	if ctx.Err() != nil && ResultOf(err).Status == Lost {
		return stopError(ctx, false) // the server never confirmed whether the command started
	}
	if err != nil {
		return err
	}
	defer p.release()
	if err := p.wait(ctx, cmd.hangUp); err != nil {
		return err
	}
	if p.channel.exit == nil {
		<-p.drained // the channel is closed, so this waits only for output that has already arrived
		return c.lostError()
	}
	return p.outcome(cmd, p.drain(ctx))
}

func (cmd Command) check() error {
	for _, entry := range cmd.Env {
		if !envEntry.MatchString(entry) {
			return errors.New("each entry of Env must be KEY=value, with a key of letters, digits and _, and no NUL byte")
		}
	}
	if cmd.program() != "sudo" && cmd.program() != doas {
		return fmt.Errorf("%q is neither sudo nor doas", cmd.Become)
	}
	return nil
}

func (c *Conn) start(ctx context.Context, cmd Command) (*process, error) {
	cmd.Sudo = c.SwitchesUser(cmd.As)
	line := cmd.Line
	var filter *outputFilter
	switch {
	case !cmd.Raw && !c.options.Raw:
		filter = newOutputFilter(cmd.As)
		line = cmd.wrap(filter, c.serverIs("dropbear"))
	case cmd.Sh || cmd.Sudo || len(cmd.Env) > 0:
		return nil, fmt.Errorf("%w, and sudo, variables, scripts, tasks, reboots and durable work all need sh: %w",
			ErrRaw, ErrNotStarted)
	}
	const dropbearLimit = 9000 // Dropbear drops the connection if a command is longer
	if len(line) > dropbearLimit && c.serverIs("dropbear") {
		return nil, fmt.Errorf("the command comes to %d bytes, which is past Dropbear's limit of %d; send it as a script",
			len(line), dropbearLimit)
	}
	s, err := c.openSession(ctx)
	if err != nil {
		return nil, err
	}
	p := newProcess(c, s, filter, cmd)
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
	go p.sendInput(cmd)
	return p, nil
}

// ptyRequest asks for a terminal that does not echo a password or add carriage returns. With binary, the terminal also
// treats no input byte as special.
func ptyRequest(binary bool) any {
	off := []byte{ssh.ECHO, ssh.ECHONL, ssh.OPOST}
	if binary {
		off = append(off, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.IXON, ssh.IXOFF)
		off = append(off, ssh.ICRNL, ssh.INLCR, ssh.IGNCR, ssh.ISTRIP)
	}
	return terminalRequest("dumb", WindowSize{Columns: 200, Rows: 50}, off)
}
