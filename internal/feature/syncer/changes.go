package syncer

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
)

// Changes lists hosts by name, in natural order. It holds none of their settings, which may include passwords.
type Changes struct{ Added, Removed, Changed []string }

// compare takes each host's text in the old file and in the new one, by host name.
// It compares the files and not the saved sources, which may be missing.
func compare(before, after map[string][]byte) Changes {
	var c Changes
	for name, entry := range after {
		if old, ok := before[name]; !ok {
			c.Added = append(c.Added, name)
		} else if !bytes.Equal(old, entry) {
			c.Changed = append(c.Changed, name)
		}
	}
	for name := range before {
		if _, ok := after[name]; !ok {
			c.Removed = append(c.Removed, name)
		}
	}
	for _, names := range [][]string{c.Added, c.Removed, c.Changed} {
		slices.SortFunc(names, natural.Compare)
	}
	return c
}

// Print writes a line for each host that was added, removed or changed in a file.
func (o Outcome) Print(w io.Writer, file string) error {
	out := bufio.NewWriter(w)
	list := func(verb string, names ...string) {
		for _, name := range names {
			fmt.Fprintln(out, verb, escape.Line(name))
		}
	}
	list("added", o.Added...)
	list("removed", o.Removed...)
	list("changed", o.Changed...)
	if o.Differs && len(o.Added)+len(o.Removed)+len(o.Changed) == 0 {
		list("changed", file+", but none of its hosts")
	}
	return out.Flush()
}
