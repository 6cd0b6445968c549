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

// A copyHistory knows the hosts on which an earlier attempt to copy a folder created the remote folder.
// With that, a retry copies to the same path as the first attempt, whether it resumes that run or is a new one.
type copyHistory struct {
	copy journal.Copy
	// unfinished returns the hosts on which this copy created its folder, if it is still unfinished on any of them.
	unfinished func() map[roster.Identity]bool
}

// newCopyHistory returns the history of copying a local folder, given by its absolute path, to a remote path.
// Earlier attempts are the runs whose [Record] describes a put. Their journals are read on first use.
func (f *Fleet) newCopyHistory(local, remote string) copyHistory {
	c := journal.Copy{From: filepath.Clean(local), To: path.Clean(strings.TrimPrefix(remote, "~/"))}
	readUnfinished := func() map[roster.Identity]bool {
		runs, err := f.runs()
		if err != nil {
			return nil
		}
		hosts, _ := runs.HostsWithUnfinishedCopy(c) // if there are no journals, there was no earlier attempt
		return hosts
	}
	return copyHistory{copy: c, unfinished: sync.OnceValue(readUnfinished)}
}

// destinationFor returns the value of [transfer.Files].Destination for one host.
func (h copyHistory) destinationFor(s *Session) transfer.Destination {
	return destination{history: h, session: s}
}

// destination implements transfer.Destination.
type destination struct {
	history copyHistory
	session *Session
}

func (d destination) WasMade() bool {
	madeInThisRun := d.session.hostRun.Made != journal.Copy{}
	return madeInThisRun || d.history.unfinished()[d.session.Host.Identity()]
}

func (d destination) Record() error { return d.session.hostRun.RecordMade(d.history.copy) }
