package syncer

import (
	"bytes"
	"slices"

	"github.com/cloudroster/roster/internal/natural"
)

// Changes lists hosts by name, in natural order. It holds no values, which may be passwords.
type Changes struct{ Added, Removed, Changed []string }

// compare works on the file's own text, so that it is right with or without a record.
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
