package console

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/base/escape"
)

// A Verbosity says which messages are printed.
type Verbosity slog.Level

// The verbosities. Quiet leaves out plain warnings, and keeps those logged above slog.LevelWarn.
const (
	Verbose = Verbosity(slog.LevelDebug)
	Normal  = Verbosity(slog.LevelInfo)
	Quiet   = Verbosity(slog.LevelWarn + 1)
)

// Verbosity returns what SetVerbosity set, or Normal.
func (c *Console) Verbosity() Verbosity { return c.logs.verbosity }

// SetVerbosity must be called before Log is shared.
func (c *Console) SetVerbosity(v Verbosity) { c.logs.verbosity = v }

// RepeatMessages lets each message that has been printed be printed once more.
func (c *Console) RepeatMessages() {
	c.logs.mu.Lock()
	defer c.logs.mu.Unlock()
	clear(c.logs.seen)
}

// HoldWarnings buffers plain warnings, unless the console is Verbose, so that a persistent warning does not
// make cron send mail on every run. Calling release prints the buffered warnings.
func (c *Console) HoldWarnings() (release func()) {
	h := c.logs
	h.holding = true
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		_, _ = io.WriteString(h.w, strings.Join(h.held, ""))
		h.holding = false
		h.held = nil
	}
}

// A logHandler prints each message as one line, with no attributes.
type logHandler struct {
	w         io.Writer
	verbosity Verbosity

	mu      sync.Mutex
	seen    map[string]bool
	holding bool
	held    []string
}

func (h *logHandler) Enabled(_ context.Context, l slog.Level) bool {
	return Verbosity(l) >= h.verbosity
}
func (h *logHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h *logHandler) WithGroup(string) slog.Handler      { return h }

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	prefix := "roster: "
	if slog.LevelWarn <= r.Level && r.Level < slog.LevelError {
		prefix += "warning: "
	}
	line := prefix + escape.Line(r.Message) + "\n"
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen[line] {
		return nil
	}
	// Debug lines may repeat, because two identical ones describe two events.
	h.seen[line] = r.Level > slog.LevelDebug
	if h.holding && r.Level == slog.LevelWarn && h.verbosity != Verbose {
		h.held = append(h.held, line)
		return nil
	}
	_, err := io.WriteString(h.w, line)
	return err
}
