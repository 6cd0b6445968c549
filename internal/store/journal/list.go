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

// A Listed is what a listing knows of a run.
type Listed struct {
	Summary
	Counts  map[sshrun.Status]int
	Running bool
}

// List returns every run, the newest first. Those that cannot be read are left out, and given to skip.
func (s Runs) List(skip func(error)) ([]Listed, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	listed := make([]Listed, len(ids))
	errs := make([]error, len(ids))
	var readers sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.NumCPU(), 8) {
		readers.Go(func() {
			lines := bufio.NewReaderSize(nil, 1024)
			for i := int(next.Add(1)) - 1; i < len(ids); i = int(next.Add(1)) - 1 {
				listed[i], errs[i] = s.list(ids[i], lines)
			}
		})
	}
	readers.Wait()
	for _, err := range errs {
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another roster may have just pruned it
			skip(err)
		}
	}
	listed = slices.DeleteFunc(listed, func(l Listed) bool { return l.Counts == nil })
	slices.SortFunc(listed, func(a, b Listed) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return listed, nil
}

// list reads only the first two lines of a run that has ended.
func (s Runs) list(id string, lines *bufio.Reader) (l Listed, err error) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return l, err
	}
	defer file.Close()
	lines.Reset(file)
	head, _, err := readHead(lines, &l.Summary)
	if err != nil {
		return l, damaged(file, err)
	}
	if size, _ := file.Seek(0, io.SeekEnd); size == head.Size && head.Counts != nil {
		l.Counts = head.Counts
		return l, nil
	}
	l.Running = filelock.IsHeld(file)
	run, _, err := read(file)
	if err == nil {
		l.Counts = run.Counts()
	}
	return l, err
}
