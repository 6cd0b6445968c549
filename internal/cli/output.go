package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"

	"github.com/cloudroster/roster/internal/escape"
)

// A watchedWriter keeps its first error, so that a full disk or a closed pipe is noticed once, at the end.
type watchedWriter struct {
	w      io.Writer
	failed func()
	muted  atomic.Bool

	mu  sync.Mutex
	err error
}

func (w *watchedWriter) Write(b []byte) (n int, err error) {
	if w.muted.Load() {
		return len(b), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		if n, w.err = w.w.Write(b); w.err != nil {
			w.failed()
		}
	}
	return n, w.err
}

func (w *watchedWriter) error() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// A table aligns its cells, and escapes them.
type table struct {
	w   *tabwriter.Writer
	out *bufio.Writer // tabwriter writes each cell by itself
}

func (a *app) newTable(header ...string) table {
	out := bufio.NewWriter(a.stdout)
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), out}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t table) row(cells ...string) {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		cells[i] = escape.Line(cell)
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func (t table) flush() error { return errors.Join(t.w.Flush(), t.out.Flush()) }

// orDash keeps a column in place for awk.
func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}

func (a *app) printJSON(v any) error {
	line, err := escape.JSON(v)
	if err == nil {
		_, err = a.stdout.Write(append(line, '\n'))
	}
	return err
}
