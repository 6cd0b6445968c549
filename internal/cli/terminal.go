package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/cloudroster/roster/internal/escape"
)

// terminal returns the descriptor of w if it is a terminal.
func terminal(w io.Writer) (fd int, ok bool) {
	f, isFile := w.(*os.File)
	if !isFile || f == nil {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

// capable reports whether w is a terminal that understands escape sequences.
func capable(w io.Writer) bool {
	_, ok := terminal(w)
	return ok && os.Getenv("TERM") != "dumb"
}

func colorful(w io.Writer) bool { return capable(w) && os.Getenv("NO_COLOR") == "" }

// widthOf returns a function for the columns of w, or nil if it is no terminal to draw on.
func widthOf(w io.Writer) func() int {
	if !capable(w) {
		return nil
	}
	fd, _ := terminal(w)
	return func() int {
		if columns, _, _ := term.GetSize(fd); columns > 0 {
			return columns
		}
		return 80
	}
}

// prompter returns a function that asks for a secret on the terminal, whatever
// stdin and stdout are, or nil if nobody is there to answer.
func (a *app) prompter(ctx context.Context) func(question string) (string, error) {
	if a.unattended {
		return nil
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return func(question string) (string, error) {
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
}

func (a *app) ask(ctx context.Context, flag, question string) (string, error) {
	prompt := a.prompter(ctx)
	if prompt == nil {
		return "", errors.New(flag + " needs a terminal to ask on")
	}
	return prompt(question)
}
