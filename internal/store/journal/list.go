package journal

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/sshrun"
)

// A Listed is one run in the result of [Runs.List].
type Listed struct {
	Summary
	Counts             map[sshrun.Status]int
	Running, Abandoned bool
}

// Unfinished reports whether any host of the run is not ok.
func (l Listed) Unfinished() bool { return len(l.Counts) > 1 || l.Counts[sshrun.OK] == 0 }

// maxReaders limits how many journals List reads at once.
const maxReaders = 8

// List returns every run, the newest first. If a journal cannot be read, List calls skip with the error and omits it.
func (s Runs) List(skip func(error)) ([]Listed, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	listed := make([]Listed, len(ids))
	errs := make([]error, len(ids))
	var readers sync.WaitGroup
	var taken atomic.Int64 // how many of ids the readers have taken
	for range min(runtime.NumCPU(), maxReaders) {
		readers.Go(func() {
			buffer := bufio.NewReaderSize(nil, 1024)
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(ids) {
					return
				}
				listed[i], errs[i] = s.readListed(ids[i], buffer)
			}
		})
	}
	readers.Wait()
	for _, err := range errs {
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another roster may have just pruned it
			skip(err)
		}
	}
	unreadable := func(l Listed) bool { return l.Counts == nil }
	listed = slices.DeleteFunc(listed, unreadable)
	slices.SortFunc(listed, func(a, b Listed) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return listed, nil
}

// readListed reads one run for List, reusing buffer. For a run that has ended, it reads only the first two lines.
func (s Runs) readListed(id string, buffer *bufio.Reader) (l Listed, err error) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return l, err
	}
	defer file.Close()
	buffer.Reset(file)
	lines := lineReader{in: buffer}
	head, err := lines.readSummary(&l.Summary)
	if err != nil {
		return l, describeReadError(file, err)
	}
	if size, _ := file.Seek(0, io.SeekEnd); size == head.Size && head.Counts != nil {
		l.Counts = head.Counts
		l.Abandoned = l.Unfinished() && s.isAbandoned(id)
		return l, nil
	}
	l.Running = filelock.IsHeld(file)
	run, _, err := read(file)
	if err == nil {
		run.Running = l.Running
		l.Counts = run.Counts()
		l.Abandoned = s.isAbandoned(id)
	}
	return l, err
}
