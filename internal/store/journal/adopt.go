package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Adopt takes over the journals that a local folder has, apart from those in skip. It calls adopted for each, one at a
// time. It returns the ids of the runs that are still running there, and leaves those and any that cannot be read.
func (s Runs) Adopt(dir string, skip map[string]bool, adopted func(*Run)) (running []string, _ error) {
	from := files{dir: dir}
	stored, err := from.list()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(s.storage().maxReaders())
	for _, entry := range slices.DeleteFunc(stored, func(run storedRun) bool { return skip[run.id] }) {
		group.Go(func() error {
			run, err := from.read(entry.id)
			if err != nil {
				return nil // it is of no use in either place
			}
			run.ID = entry.id
			if !run.Running {
				if err := s.adopt(from, run); err != nil {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if run.Running {
				running = append(running, run.ID)
			} else {
				adopted(run)
			}
			return nil
		})
	}
	err = group.Wait()
	return running, err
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

// withoutOutput returns a valid journal with the output of its hosts left out.
func withoutOutput(journal []byte) []byte {
	const preambleLines = 3
	lines := slices.Collect(bytes.Lines(journal))
	for i := preambleLines; i < len(lines); i++ {
		var e Entry
		_ = json.Unmarshal(lines[i], &e) // the journal has been parsed before
		e.WorkOutput = Output{}
		if e.Result != nil {
			e.Result.Output = Output{}
		}
		lines[i] = encodeLine(e)
	}
	return slices.Concat(lines...)
}
