package journal

import (
	"os"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// Prune removes the runs that have not been added to for some time. It keeps the last run, and any that is still going.
func (s Runs) Prune(keep time.Duration) {
	last, _ := s.Last.Get()
	ids, _ := s.ids() // what cannot be removed now is tried again by the next run
	for _, id := range ids {
		if info, err := os.Stat(s.path(id)); err != nil || id == last.ID || time.Since(info.ModTime()) < keep {
			continue
		}
		if file, err := os.Open(s.path(id)); err == nil {
			if !filelock.IsHeld(file) {
				_ = os.Remove(file.Name())
				_ = os.RemoveAll(s.Scratch(id))
			}
			_ = file.Close()
		}
	}
}
