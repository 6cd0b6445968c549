package format

import (
	"io"

	"github.com/cloudroster/roster/internal/rosterfile"
	"github.com/cloudroster/roster/roster"
)

// ReadOptions adjust [Read]. The zero value is usable.
type ReadOptions struct {
	// SaltKey is the key for hand-written entries that name none.
	SaltKey string
	// Warn is told what was skipped, perhaps more than once.
	Warn func(message string)
}

// Read reads a salt-ssh flat roster, or roster's JSON, for [roster.Config.ResolveEntries].
// Name is the file's path: it appears in errors, and relative paths start at it.
func Read(r io.Reader, name string, o ReadOptions) ([]*roster.Entry, error) {
	return rosterfile.Read(r, name, o.SaltKey, o.Warn)
}
