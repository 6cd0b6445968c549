package journal

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Adopt takes over the journals that a local folder has, apart from those in skip. It returns the ids of the runs that
// it took, and of those that are still running there. It leaves a journal that cannot be read.
func (s Runs) Adopt(dir string, skip map[string]bool) (adopted, running []string, _ error) {
	from := files{dir: dir}
	stored, err := from.list()
	if err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	add := func(list *[]string, id string) {
		mu.Lock()
		defer mu.Unlock()
		*list = append(*list, id)
	}
	var group errgroup.Group
	group.SetLimit(s.storage().maxReaders())
	for _, entry := range slices.DeleteFunc(stored, func(run storedRun) bool { return skip[run.id] }) {
		group.Go(func() error {
			run, err := from.read(entry.id)
			if err != nil {
				return nil //nolint:nilerr // it is of no use in either place
			}
			run.ID = entry.id
			if run.Running {
				add(&running, run.ID)
				return nil
			}
			if err := s.adopt(from, run); err != nil {
				return err
			}
			add(&adopted, run.ID)
			return nil
		})
	}
	err = group.Wait()
	return adopted, running, err
}

func (s Runs) adopt(from files, run *Run) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	if run.Abandoned {
		if err := s.Abandon(run.ID); err != nil {
			return err
		}
	}
	_ = os.Rename(Runs{Dir: from.dir}.Scratch(run.ID), s.Scratch(run.ID)) // most runs have none
	return s.storage().adopt(from, run)
}
