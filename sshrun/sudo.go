package sshrun

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
)

// A sudoGate reads the stream that sudo talks on, until a marker shows that the
// command itself has begun. That tells sudo's failures from the command's, and
// keeps the password from ever becoming the command's input.
// The methods that are not about writing accept a nil gate, which means no sudo.
type sudoGate struct {
	as            As
	token         string
	stdin         io.Writer
	after, before io.Writer // for what follows the marker, and what sudo said

	mu             sync.Mutex
	held           []byte
	said           tail
	asked, quoting bool
	open, bad      chan struct{}
}

func newSudoGate(as As, stdin, after, before io.Writer) *sudoGate {
	return &sudoGate{as: as, token: rand.Text(), stdin: stdin, after: after, before: before, open: make(chan struct{}), bad: make(chan struct{})}
}

func (g *sudoGate) prompt() string { return "password-" + g.token }

// prefix returns the words that run the rest of a command line under sudo.
func (g *sudoGate) prefix() string {
	if g == nil {
		return ""
	}
	args := []string{"sudo", "-n"}
	if g.as.SudoPassword != "" {
		args = []string{"sudo", "-S", "-p", g.prompt()}
	}
	// sudo quotes a command that it refuses, so the marker must not appear in it whole.
	args = append(args, "-H", "-u", cmp.Or(g.as.SudoUser, "root"), "--",
		"sh", "-c", `printf 'begin-%s' `+g.token+` >&2; exec "$@"`, "sh")
	return shellescape.QuoteCommand(args) + " "
}

func (g *sudoGate) Write(b []byte) (int, error) {
	if closed(g.open) {
		return g.after.Write(b)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = append(g.held, b...)
	if said, rest, begun := bytes.Cut(g.held, []byte("begin-"+g.token)); begun {
		g.held = nil
		g.pass(said)
		close(g.open)
		_, err := g.after.Write(rest)
		return len(b), err
	}
	if said, rest, asks := bytes.Cut(g.held, []byte(g.prompt())); asks {
		g.pass(said)
		g.held = rest
		if !g.asked {
			g.asked = true
			go fmt.Fprintln(g.stdin, g.as.SudoPassword)
		} else if !closed(g.bad) {
			close(g.bad) // asking again means that it was wrong
		}
	}
	if spare := len(g.held) - 4096; spare > 0 {
		g.pass(g.held[:spare])
		g.held = g.held[spare:]
	}
	return len(b), nil
}

func (g *sudoGate) pass(said []byte) {
	if g.quoting {
		return
	}
	// What sudo goes on to quote holds the command's environment, which may be secret.
	if before, _, found := bytes.Cut(said, []byte(" to execute '")); found {
		said, g.quoting = slices.Concat(before, []byte(" to execute this command\n")), true
	}
	if len(bytes.TrimSpace(said)) > 0 {
		_, _ = io.MultiWriter(&g.said, g.before).Write(said)
	}
}

// flush passes on what sudo said if the marker never came.
func (g *sudoGate) flush() {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.pass(g.held)
		g.held = nil
	}
}

// passed is closed once the command has begun.
func (g *sudoGate) passed() <-chan struct{} {
	if g == nil {
		open := make(chan struct{})
		close(open)
		return open
	}
	return g.open
}

// failed is closed if sudo rejects the password.
func (g *sudoGate) failed() <-chan struct{} {
	if g == nil {
		return nil
	}
	return g.bad
}

func (g *sudoGate) refused() bool { return g != nil && !closed(g.open) }

// err says why the command never began. Exit may be nil.
func (g *sudoGate) err(exit *ExitError) error {
	g.flush()
	said := g.said.String()
	var cause error
	switch {
	case closed(g.bad):
		cause = fmt.Errorf("%w: the one given is wrong", ErrSudoPassword)
	case strings.Contains(said, "must have a tty"):
		cause = ErrSudoTTY
	case strings.Contains(said, "password is required"), strings.Contains(said, "authentication is required"):
		cause = ErrSudoPassword
	default:
		cause = fmt.Errorf("%w: %s", ErrSudo, cmp.Or(said, "it did not start the command"))
	}
	if exit == nil || exit.Code == 0 {
		return cause
	}
	return fmt.Errorf("%w (%w)", cause, exit)
}
