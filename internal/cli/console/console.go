// Package console is a command's standard streams and terminal: messages,
// tables, prompts, and what to do when nobody reads the output.
package console

import (
	"io"
	"log/slog"
	"os"
	"sync/atomic"
)

// A Console belongs to one command.
type Console struct {
	Stdin          *os.File
	Stdout, Stderr *Stream
	// Log prints on Stderr. Above the debug level, it prints each distinct message once.
	Log *slog.Logger

	logs *logHandler
	// promptAbandoned is set once a password prompt has been interrupted.
	// Its read cannot be cancelled, and would take the next line that is typed.
	promptAbandoned atomic.Bool
}

// New returns a console. It calls stdoutFailed at the first error in writing to stdout.
// Writes to stderr never fail: a hook or a remote command must not be cut short because nobody reads its messages.
func New(stdin *os.File, stdout, stderr io.Writer, stdoutFailed func()) *Console {
	c := &Console{
		Stdin:  stdin,
		Stdout: &Stream{w: stdout, onError: stdoutFailed},
		Stderr: &Stream{w: stderr},
	}
	c.logs = &logHandler{w: c.Stderr, seen: map[string]bool{}}
	c.Log = slog.New(c.logs)
	return c
}

// GiveUpAfter makes the console abandon output that nobody reads, once interrupted is closed. Call it before any use.
func (c *Console) GiveUpAfter(interrupted <-chan struct{}) {
	c.Stdout.interrupted = interrupted
	c.Stderr.interrupted = interrupted
}

// Mute discards all that is written from now on.
func (c *Console) Mute() {
	c.Stdout.muted.Store(true)
	c.Stderr.muted.Store(true)
}
