package sshrun

import (
	"context"
	"errors"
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

// A WindowSize is in characters.
type WindowSize struct{ Columns, Rows int }

// Interact runs s until it exits. An exit status other than zero is an [*ExitError].
func (c *Conn) Interact(ctx context.Context, s Shell) error {
	defer c.closeAfter(ctx, 0)()
	err := c.interact(s)
	exit, exited := errors.AsType[*ssh.ExitError](err)
	_, missing := errors.AsType[*ssh.ExitMissingError](err)
	switch {
	case err == nil:
		return nil
	case exited:
		return &ExitError{Code: exit.ExitStatus(), Signal: exit.Signal()}
	case ctx.Err() != nil:
		return stopped(ctx, false)
	case missing || c.dead():
		return c.lost()
	}
	return err
}

func (c *Conn) interact(s Shell) error {
	answered := c.expectAnswer()
	defer answered()
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	session.Stdin, session.Stdout, session.Stderr = s.Stdin, s.Stdout, s.Stderr
	if s.Term != "" {
		if err := session.RequestPty(s.Term, s.Size.Rows, s.Size.Columns, nil); err != nil {
			return err
		}
	}
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case size := <-s.Resized:
				_ = session.WindowChange(size.Rows, size.Columns)
			case <-done:
				return
			}
		}
	}()
	c.started.Store(true)
	if s.Line != "" {
		err = session.Start(s.Line)
	} else {
		err = session.Shell()
	}
	answered()
	if err != nil {
		return err
	}
	return session.Wait()
}
