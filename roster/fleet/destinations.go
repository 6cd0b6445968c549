package fleet

import (
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// Destinations let a retry of a folder's copy go where the first try went, whether it is resumed or is a new run.
type Destinations struct {
	copy       journal.Copy
	unfinished func() map[roster.Identity]bool
}

// Destinations returns those of copying a local folder, given by its absolute path, to a remote path.
// Earlier tries are the runs whose [Record] has a Work that starts with "put". Their journals are read only if needed.
func (f *Fleet) Destinations(local, remote string) Destinations {
	c := journal.Copy{From: filepath.Clean(local), To: path.Clean(strings.TrimPrefix(remote, "~/"))}
	return Destinations{c, sync.OnceValue(func() map[roster.Identity]bool {
		runs, err := f.runs()
		if err != nil {
			return nil
		}
		hosts, _ := runs.Unfinished(c) // without journals there was no earlier try
		return hosts
	})}
}

// Of returns the value for [transfer.Files].Destination on one host.
func (d Destinations) Of(s *Session) transfer.Destination { return destination{d, s} }

type destination struct {
	Destinations
	session *Session
}

func (d destination) WasMade() bool {
	return d.session.record.Made != journal.Copy{} || d.unfinished()[d.session.Host.Identity()]
}

func (d destination) Record() error { return d.session.record.RecordMade(d.copy) }
