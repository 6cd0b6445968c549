package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cloudroster/roster/internal/base/escape"
)

// Prompter returns a function that asks for a secret on the controlling terminal, even if stdin and stdout are
// redirected. It returns nil if the process has no terminal.
func (c *Console) Prompter() func(ctx context.Context, question string) (string, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return func(ctx context.Context, question string) (string, error) { return c.readSecret(ctx, tty, question) }
}

func (c *Console) readSecret(ctx context.Context, tty *os.File, question string) (string, error) {
	fd := int(tty.Fd())
	savedState, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// The read cannot be cancelled, so after Ctrl-C the echo must be turned back on from here.
	defer func() { _ = term.Restore(fd, savedState) }()
	if os.Getenv("TERM") != "dumb" {
		fmt.Fprint(tty, "\r\x1b[K") // a run may be showing its progress
	}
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
		c.promptAbandoned.Store(true)
		return "", ctx.Err()
	}
}

// ErrNoTerminal means that the process has no terminal on which to ask a question.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

// Confirm asks a question on the terminal, and reports whether the answer is yes.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return false, ErrNoTerminal
	}
	defer tty.Close()
	fmt.Fprintf(tty, "%s [y/N] ", escape.Line(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(tty).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
