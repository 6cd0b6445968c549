package journal

import (
	"os"
	"time"
)

// Prune removes the runs that have not been added to for some time. It keeps the last run, and any that is still going.
func (s Store) Prune(keep time.Duration) {
	last, _ := s.readLast()
	ids, _ := s.ids() // what cannot be removed now is tried again by the next run
	for _, id := range ids {
		if info, err := os.Stat(s.path(id)); err != nil || id == last.Run || time.Since(info.ModTime()) < keep {
			continue
		}
		if file, err := os.Open(s.path(id)); err == nil {
			if !isLocked(file) {
				_, _ = os.Remove(file.Name()), os.RemoveAll(s.Scratch(id))
			}
			_ = file.Close()
		}
	}
}
