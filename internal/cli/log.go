package cli

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/escape"
)

// logHandler prints each distinct message once, as a plain line.
type logHandler struct {
	w     io.Writer
	level slog.Level

	mu   sync.Mutex
	seen map[string]bool
	// While holding, warnings are kept back until release.
	holding bool
	held    []string
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h *logHandler) WithAttrs([]slog.Attr) slog.Handler               { return h }
func (h *logHandler) WithGroup(string) slog.Handler                    { return h }

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	line := "roster: " + escape.Line(r.Message) + "\n"
	if r.Level == slog.LevelWarn {
		line = "roster: warning: " + escape.Line(r.Message) + "\n"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen == nil {
		h.seen = map[string]bool{}
	}
	if h.seen[line] {
		return nil
	}
	if h.seen[line] = true; h.holding && r.Level == slog.LevelWarn {
		h.held = append(h.held, line)
		return nil
	}
	_, err := io.WriteString(h.w, line)
	return err
}

// holdWarnings keeps a standing warning from making cron send mail on every run.
// Calling release prints them after all.
func (a *app) holdWarnings() (release func()) {
	h := a.logs
	h.holding = !a.flags.verbose
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		_, _ = io.WriteString(h.w, strings.Join(h.held, ""))
		h.holding, h.held = false, nil
	}
}
