// Package journal records what became of each host of a run, as it happens, so
// that the record is true even if roster is killed.
//
// The file is JSON lines: a header that lists the hosts, and then an event for
// each start and each result. A host with no event was skipped, and one that
// started and has no result is lost.
package journal

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

const version = 2

type header struct {
	Version int      `json:"version"`
	Hosts   []member `json:"hosts"`
}

// A member is one host of the run. Its name is only for messages.
type member struct {
	roster.Identity
	Name string `json:"name"`
}

// An event gives the status that the host at an index would have if the run ended now.
type event struct {
	Host   int           `json:"host"`
	Status sshrun.Status `json:"status"`
}

// Path returns where a run on an inventory is recorded.
func Path(stateDir, inventory string) string {
	return filepath.Join(stateDir, "last-run", state.Key(inventory)+".json")
}

// LastPath is like Path, for reading: of the records under any of the inventory's state.Names, it returns the newest.
func LastPath(stateDir, inventory string) string {
	last, newest := Path(stateDir, inventory), time.Time{}
	for _, name := range state.Names(inventory) {
		if info, err := os.Stat(Path(stateDir, name)); err == nil && info.ModTime().After(newest) {
			last, newest = Path(stateDir, name), info.ModTime()
		}
	}
	return last
}

// A Journal is the record of a run in progress. It is safe for concurrent use.
// A nil Journal records nothing.
type Journal struct {
	path string

	mu             sync.Mutex
	file           *os.File
	content        []byte // all that has been recorded
	failed, closed bool
}

// Begin replaces the record at path with that of a new run.
func Begin(path string, hosts []*roster.Host) (*Journal, error) {
	h := header{Version: version, Hosts: make([]member, len(hosts))}
	for i, host := range hosts {
		h.Hosts[i] = member{host.Identity(), host.Key()}
	}
	j := &Journal{path: path, content: line(h)}
	var err error
	j.file, err = state.Create(path, j.content)
	return j, err
}

// Started records that a host is about to be dialled.
func (j *Journal) Started(host int) { j.Finished(host, sshrun.Lost) }

// Finished records a host's result. If the file cannot be written, the run goes on and Close tries again.
func (j *Journal) Finished(host int, status sshrun.Status) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	record := line(event{host, status})
	j.content = append(j.content, record...)
	if j.closed || j.failed {
		return
	}
	if _, err := j.file.Write(record); err != nil {
		// With a start missing, a host that ran would pass for skipped, and be
		// run again. An empty file is refused, and needs no room on the disk.
		_ = j.file.Truncate(0)
		j.failed = true
	}
}

// Close ends the record. It writes all of it once more, because a shorter run may
// have taken the path meanwhile, and the last run is the one that ended last.
func (j *Journal) Close() error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil
	}
	j.closed = true
	return errors.Join(j.file.Close(), state.Replace(j.path, j.content, 0o600))
}

func line(record any) []byte {
	encoded, _ := json.Marshal(record) // these records hold only strings and numbers
	return append(encoded, '\n')
}
