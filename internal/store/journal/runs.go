package journal

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"time"
)

// Runs are the journals of one fleet. Get them from the store.
type Runs struct {
	// Dir is the local folder for the runs' scratch files. It also holds the journals, unless Bucket is set.
	Dir    string
	Bucket *Bucket
	Last   LastRunStore
	// KeepLast stops the runs that are written through this value from becoming the last run.
	// Scheduled jobs set it, so that cron does not change what @failed means.
	KeepLast bool
}

// A storage holds journals: as files, or as pieces in a bucket. An error wraps fs.ErrNotExist if a run does not exist.
type storage interface {
	create(ctx context.Context, summary Summary, preamble []byte, o Options) (sink, error)
	// reopen returns ErrRunning if another process is working on the run.
	reopen(ctx context.Context, id string, o Options) (sink, *Run, error)
	read(id string) (*Run, error)
	// readEnded is a quick way to list a run. The result has no Counts unless the run was closed.
	readEnded(id string) (Listed, error)
	// maxReaders is how many journals to read at once.
	maxReaders() int
	list() ([]storedRun, error)
	has(id string) bool
	abandon(id string) error
	removeUnlessRunning(id string) (removed bool)
	// takeOver and fence are as for Runs.
	takeOver(run *Run) error
	fence(id, runner string) error
	// adopt stores a run that is in a local folder, and that is not running.
	adopt(from files, run *Run) error
}

// A storedRun is one run in the listing of a storage.
type storedRun struct {
	id        string
	abandoned bool
	// modified returns when the journal was last opened or written, or a little earlier.
	modified func() time.Time
}

const abandonedExtension = ".abandoned"

func (s Runs) storage() storage {
	if s.Bucket != nil {
		return s.Bucket
	}
	return files{dir: s.Dir}
}

// now returns the time by the clock that the journals are kept by.
func (s Runs) now() time.Time {
	if s.Bucket != nil {
		return s.Bucket.Backend.Now()
	}
	return time.Now()
}

// Read reads a run. It takes a full id: use [Runs.Find] to expand a prefix.
func (s Runs) Read(id string) (*Run, error) { return s.storage().read(id) }

// Abandon closes a run, so that it cannot be resumed. It does not stop a run that is in progress.
func (s Runs) Abandon(id string) error { return s.storage().abandon(id) }

// TakeOver makes the process that had a run when that was read count as dead, so that it starts nothing more.
// It returns [ErrRunning] if that process is known to be alive, as it is with a local folder.
func (s Runs) TakeOver(run *Run) error { return s.storage().takeOver(run) }

// Fence makes sure that a runner which has been revoked adds nothing to a journal. What is read afterwards
// therefore has every stage that the runner has started, or may yet start.
func (s Runs) Fence(id, runner string) error { return s.storage().fence(id, runner) }

// Scratch returns a folder for the files that a run needs only until it has ended.
func (s Runs) Scratch(id string) string { return filepath.Join(s.Dir, id+scratchExtension) }

const scratchExtension = ".d"

// NewID returns an id for a run. It has no vowels, so that it spells no word such as "last".
func NewID() string {
	const letters = "0123456789bcdfghjkmnpqrstvwxz"
	id := make([]byte, 8)
	for i := range id {
		id[i] = letters[rand.IntN(len(letters))]
	}
	return string(id)
}
