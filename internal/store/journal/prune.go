package journal

import (
	"os"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// Prune removes the runs whose journals have not been written for the duration keep. It never removes the last run, or
// a run that is still in progress. It ignores errors, because the next run prunes again.
func (s Runs) Prune(keep time.Duration) {
	last, _ := s.Last.Get()
	ids, _ := s.ids()
	for _, id := range ids {
		if id == last.ID {
			continue
		}
		if info, err := os.Stat(s.path(id)); err == nil && time.Since(info.ModTime()) >= keep {
			s.removeUnlessRunning(id)
		}
	}
}

func (s Runs) removeUnlessRunning(id string) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return
	}
	defer file.Close()
	if !filelock.IsHeld(file) {
		_ = os.Remove(file.Name())
		_ = os.RemoveAll(s.Scratch(id))
	}
}
