package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Prune removes the runs whose journals have not been written for the duration keep. It never removes anyone's last
// run, a run that is still in progress, or one that pinned names. It ignores errors, because a later run prunes again.
//
// Most calls return at once, so that the number of stored runs does not slow a run down.
func (s Runs) Prune(keep time.Duration, pinned func() (ids []string, err error)) {
	stamp := filepath.Join(s.Dir, "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < min(keep/10, time.Hour) {
		return
	}
	_ = os.MkdirAll(s.Dir, 0o700)
	_ = os.WriteFile(stamp, []byte("\n"), 0o600)
	storage := s.storage()
	stored, err := storage.list()
	if err != nil {
		return
	}
	defer s.pruneScratch(keep)
	old := slices.DeleteFunc(stored, func(run storedRun) bool { return s.now().Sub(run.modified()) < keep })
	if len(old) == 0 {
		return
	}
	kept, err := pinned()
	if err != nil {
		return
	}
	lastRuns, err := s.Last.All()
	if err != nil {
		return
	}
	var removals errgroup.Group
	removals.SetLimit(storage.maxReaders())
	for _, run := range old {
		if !slices.Contains(kept, run.id) && !slices.Contains(lastRuns, run.id) {
			removals.Go(func() error {
				if storage.removeUnlessRunning(run.id) {
					_ = os.RemoveAll(s.Scratch(run.id))
				}
				return nil
			})
		}
	}
	_ = removals.Wait()
}

// pruneScratch removes the old scratch folders whose journals another machine has pruned.
func (s Runs) pruneScratch(keep time.Duration) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		id, isScratch := strings.CutSuffix(entry.Name(), scratchExtension)
		if !isScratch {
			continue
		}
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < keep {
			continue
		}
		if _, err := s.storage().readEnded(id); errors.Is(err, fs.ErrNotExist) {
			_ = os.RemoveAll(s.Scratch(id))
		}
	}
}
