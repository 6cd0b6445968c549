package journal

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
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
	_ = os.WriteFile(stamp, []byte("\n"), 0o600)
	kept, err := pinned()
	if err != nil {
		return
	}
	kept = append(kept, s.Last.All()...)
	ids, _ := s.ids()
	for _, id := range ids {
		info, err := os.Stat(s.path(id))
		if err == nil && time.Since(info.ModTime()) >= keep && !slices.Contains(kept, id) {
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
		_ = os.Remove(filepath.Join(s.Dir, id+abandonedExtension))
		_ = os.RemoveAll(s.Scratch(id))
	}
}
