// Package table prints text in aligned columns.
package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/cloudroster/roster/internal/base/escape"
)

// A Table aligns its cells, and escapes the control characters in them.
type Table struct {
	w   *tabwriter.Writer
	out *bufio.Writer // tabwriter would otherwise make a system call for each cell
}

// New starts a table. The header may be empty.
func New(w io.Writer, header ...string) Table {
	out := bufio.NewWriter(w)
	t := Table{w: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), out: out}
	if len(header) > 0 {
		t.Row(header...)
	}
	return t
}

// Row adds a row. Empty cells at its end are left out.
func (t Table) Row(cells ...string) {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = escape.Line(cell)
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(escaped, "\t"), "\t"))
}

// Flush prints the table.
func (t Table) Flush() error { return errors.Join(t.w.Flush(), t.out.Flush()) }
