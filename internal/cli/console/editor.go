package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// maxTyped is where the library stops taking keys. A line that long may have lost its end.
const maxTyped = 4096

// An editor reads lines from a terminal, which is raw only while it does.
type editor struct {
	*Console
	terminal *term.Terminal
	history  []string
	pending  pendingRead
	// cancelled is set by Ctrl-C, for the line that is being read.
	cancelled bool
}

func newEditor(c *Console) *editor {
	e := &editor{Console: c}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e, c.Stderr}, "")
	e.terminal.History = e
	return e
}

func (e *editor) ReadLine(ctx context.Context, prompt string) (string, error) {
	fd := int(e.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }()
	e.cancelled = false
	e.terminal.SetPrompt(prompt)
	e.resize()
	line, err := e.pending.await(ctx, e.Console, e.terminal.ReadLine)
	switch {
	case err != nil:
		fmt.Fprint(e.Stderr, "\r\n")
		return "", err
	case e.cancelled:
		fmt.Fprint(e.Stderr, "^C\r\n")
	case utf8.RuneCountInString(line) >= maxTyped:
		fmt.Fprintf(e.Stderr, "roster: that line was not run, because it is past the limit of %d characters; use run --script\r\n", maxTyped-1)
	default:
		return line, nil
	}
	e.DropTyped()
	return "", context.Canceled
}

func (e *editor) resize() { _ = e.terminal.SetSize(e.Stderr.Width()(), 0) }

// Read gives the library one key at a time, so that it holds back nothing that DropTyped should drop.
func (e *editor) Read(b []byte) (int, error) {
	const ctrlC = 3
	n, err := e.Stdin.Read(b[:min(len(b), 1)])
	e.resize()
	switch {
	case n == 0:
	case b[0] == ctrlC: // the library would take it for the end of the input
		e.cancelled = true
		return copy(b, "\x1b[Z\r"), err // an unknown key first, to end any half of one that would swallow the Enter
	case b[0] == '\t': // the library would leave it out, and so join two words
		b[0] = ' '
	}
	return n, err
}

// Add, Len and At implement term.History.
func (e *editor) Add(line string) {
	if !e.cancelled && strings.TrimSpace(line) != "" && utf8.RuneCountInString(line) < maxTyped {
		e.history = append(slices.DeleteFunc(e.history, func(old string) bool { return old == line }), line)
	}
}

func (e *editor) Len() int { return len(e.history) }

func (e *editor) At(i int) string { return e.history[len(e.history)-1-i] }

func (e *editor) DropTyped() { e.dropTyped() }

// dropTyped discards what has been typed ahead, and says so if there was any.
func (c *Console) dropTyped() {
	if !c.promptAbandoned.Load() && drain(c.Stdin) {
		fmt.Fprint(c.Stderr, "roster: what was typed ahead was not run\r\n")
	}
}

// drain reads until the terminal has been quiet for a moment, since a long paste comes in pieces.
func drain(tty *os.File) (some bool) {
	fd := int(tty.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return some
	}
	defer func() { _ = term.Restore(fd, before) }()
	for buffer := make([]byte, 4096); ; {
		var ready unix.FdSet
		ready.Set(fd)
		n, err := unix.Select(fd+1, &ready, nil, nil, &unix.Timeval{Usec: 20_000})
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return some
		}
		if _, err := tty.Read(buffer); err != nil {
			return some
		}
		some = true
	}
}
