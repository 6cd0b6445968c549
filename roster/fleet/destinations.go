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

// destinations let a retry of a folder's copy go where the first try went, whether it is resumed or is a new run.
type destinations struct {
	copy       journal.Copy
	unfinished func() map[roster.Identity]bool
}

// destinations returns those of copying a local folder, given by its absolute path, to a remote path.
// Earlier tries are the runs whose [Record] has a Work that starts with "put". Their journals are read only if needed.
func (f *Fleet) destinations(local, remote string) destinations {
	c := journal.Copy{From: filepath.Clean(local), To: path.Clean(strings.TrimPrefix(remote, "~/"))}
	return destinations{c, sync.OnceValue(func() map[roster.Identity]bool {
		runs, err := f.runs()
		if err != nil {
			return nil
		}
		hosts, _ := runs.Unfinished(c) // without journals there was no earlier try
		return hosts
	})}
}

// of returns the value for [transfer.Files].Destination on one host.
func (d destinations) of(s *Session) transfer.Destination { return destination{d, s} }

type destination struct {
	destinations
	session *Session
}

func (d destination) WasMade() bool {
	return d.session.record.Made != journal.Copy{} || d.unfinished()[d.session.Host.Identity()]
}

func (d destination) Record() error { return d.session.record.RecordMade(d.copy) }
