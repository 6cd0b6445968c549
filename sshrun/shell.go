package sshrun

import (
	"context"
	"io"

	"golang.org/x/crypto/ssh"
)

// A Shell is an interactive session. Its bytes pass through unchanged.
type Shell struct {
	// Line is a command to run in place of the login shell, or "".
	Line           string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Term, if set, asks for a terminal of that type and Size.
	Term string
	Size WindowSize
	// Resized, which may be nil, carries each new size.
	Resized <-chan WindowSize
}

// A WindowSize is the size of a terminal, in characters.
type WindowSize struct{ Columns, Rows int }

// Interact runs s until it exits. An exit status other than zero is an [*ExitError].
// If Stdout or Stderr fails, the rest of that stream is dropped, so that the host is not blocked.
func (c *Conn) Interact(ctx context.Context, s Shell) error {
	defer c.closeOnCancel(ctx, 0)()
	channel, err := c.openSession(ctx)
	if err != nil {
		return err
	}
	p := newProcess(c, channel, nil, Command{Stdout: s.Stdout, Stderr: s.Stderr})
	defer p.release()
	c.forwardAgent(channel)
	if err := c.startShell(channel, s); err != nil {
		return err
	}
	go p.sendInput(Command{Stdin: s.Stdin})
	// Like ssh, and unlike Run, it waits for a background process that holds the output.
	for !isClosed(channel.ended) {
		select {
		case size := <-s.Resized:
			_, _ = channel.SendRequest("window-change", false, ssh.Marshal(size.windowChangeRequest()))
		case <-channel.ended:
		}
	}
	<-p.channel.exited
	<-p.drained
	switch {
	case p.channel.exit != nil && p.channel.exit.Code == 0:
		return p.stdout.detach()
	case p.channel.exit != nil:
		return p.channel.exit
	case ctx.Err() != nil:
		return stopError(ctx, false)
	}
	return c.lostError()
}

func (c *Conn) startShell(channel *session, s Shell) error {
	if s.Term != "" {
		if err := c.request(channel, "pty-req", terminalRequest(s.Term, s.Size, nil), "a terminal"); err != nil {
			return err
		}
	}
	c.started.Store(true)
	if s.Line != "" {
		return c.request(channel, "exec", struct{ Line string }{s.Line}, "the command")
	}
	return c.request(channel, "shell", nil, "a shell")
}

func (w WindowSize) windowChangeRequest() any {
	return struct{ Columns, Rows, Width, Height uint32 }{Columns: uint32(w.Columns), Rows: uint32(w.Rows)}
}

// terminalRequest asks for a terminal with the given modes turned off.
func terminalRequest(term string, size WindowSize, off []byte) any {
	var modes []byte
	for _, mode := range off {
		modes = append(modes, mode, 0, 0, 0, 0)
	}
	return struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}{Term: term, Columns: uint32(size.Columns), Rows: uint32(size.Rows), Modes: append(modes, 0)}
}
