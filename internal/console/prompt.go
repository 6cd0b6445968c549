package console

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/cloudroster/roster/internal/escape"
)

// Prompter returns a function that asks for a secret on the terminal, whatever
// stdin and stdout are, or nil if nobody is there to answer.
func (c *Console) Prompter(ctx context.Context) func(question string) (string, error) {
	if c.Unattended {
		return nil
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return func(question string) (string, error) { return readSecret(ctx, tty, question) }
}

// Ask asks for the secret that a flag calls for.
func (c *Console) Ask(ctx context.Context, flag, question string) (string, error) {
	prompt := c.Prompter(ctx)
	if prompt == nil {
		return "", errors.New(flag + " needs a terminal to ask on")
	}
	return prompt(question)
}

func readSecret(ctx context.Context, tty *os.File, question string) (string, error) {
	fd := int(tty.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// The read cannot be cancelled, so after Ctrl-C the echo must be turned back on from here.
	defer func() { _ = term.Restore(fd, before) }()
	fmt.Fprintf(tty, "%s: ", escape.Line(question))
	defer fmt.Fprintln(tty)
	var answer []byte
	read := make(chan error, 1)
	go func() {
		var err error
		answer, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(answer), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
