package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/sshrun"
)

// A Listed is one run in the result of [Runs.List].
type Listed struct {
	Summary
	Counts             map[sshrun.Status]int
	Running, Abandoned bool
	Silence            time.Duration
	// Stopping is set, only in a status, if someone has asked the run to stop.
	Stopping bool
}

// Unfinished reports whether any host of the run is not ok.
func (l Listed) Unfinished() bool { return len(l.Counts) > 1 || l.Counts[sshrun.OK] == 0 }

// List returns every run, the newest first. If a journal is damaged, List calls skip with the error and omits it.
func (s Runs) List(skip func(error)) ([]Listed, error) {
	storage := s.storage()
	stored, err := storage.list()
	if err != nil {
		return nil, err
	}
	listed := make([]Listed, len(stored))
	errs := make([]error, len(stored))
	var readers errgroup.Group
	readers.SetLimit(storage.maxReaders())
	for i := range stored {
		readers.Go(func() error {
			listed[i], errs[i] = readListed(storage, stored[i])
			return nil
		})
	}
	_ = readers.Wait() // each run has its own error
	for _, err := range errs {
		switch {
		case errors.Is(err, backend.ErrUnavailable):
			return nil, err
		case err != nil && !errors.Is(err, fs.ErrNotExist): // another roster may have just pruned it
			skip(err)
		}
	}
	unreadable := func(l Listed) bool { return l.Counts == nil }
	listed = slices.DeleteFunc(listed, unreadable)
	slices.SortFunc(listed, func(a, b Listed) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return listed, nil
}

// readListed reads one run for List. For a run that has ended, it reads only the summary.
func readListed(storage storage, stored storedRun) (Listed, error) {
	l, err := storage.readEnded(stored.id)
	if err != nil || l.Counts != nil {
		l.Abandoned = stored.abandoned && l.Unfinished()
		return l, err
	}
	run, err := storage.read(stored.id)
	if err != nil {
		return Listed{}, err
	}
	l.Counts = run.Counts()
	l.Running = run.Running
	l.Abandoned = run.Abandoned
	l.Silence = run.Silence
	return l, nil
}
