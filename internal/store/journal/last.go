package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudroster/roster/internal/store/state"
)

// A lastRun is the record of which run is the last. Version 1 had no journal, and held the run's outcome itself.
type lastRun struct {
	state.Header
	Run string `json:"run,omitempty"`
	// Failed and Lost are those of version 1, as NAME-INSTANCEID.
	Failed []string `json:"failed,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

// FormatVersion implements state.Record.
func (*lastRun) FormatVersion() int { return 2 }

func (s Store) lastPath(config string) string {
	return filepath.Join(s.StateDir, "last-run", state.Key(config)+".json")
}

func (s Store) setLast(id string) error {
	if s.Aside {
		return nil
	}
	return state.Write(s.lastPath(s.Config), &lastRun{Run: id})
}

// forgetLast tries to remove the record of the last run. It is called when a new run cannot be
// recorded, so that "last" and @failed do not silently mean the run before it.
func (s Store) forgetLast() {
	if s.Aside {
		return
	}
	for _, name := range state.Names(s.Config) {
		_ = os.Remove(s.lastPath(name))
	}
}

// readLast reads the newest record under any of the config's names.
func (s Store) readLast() (last lastRun, err error) {
	path, newest := s.lastPath(s.Config), time.Time{}
	for _, name := range state.Names(s.Config) {
		if info, err := os.Stat(s.lastPath(name)); err == nil && info.ModTime().After(newest) {
			path, newest = s.lastPath(name), info.ModTime()
		}
	}
	found, err := state.Read(path, &last)
	switch {
	case last.Version == 1:
		return last, nil
	case err == nil && !found:
		err = fmt.Errorf("%w for this config; see roster history for those of scheduled jobs", ErrNoRun)
	case err == nil && (last.Run == "" || last.Run != filepath.Base(last.Run)):
		err = fmt.Errorf("%s is damaged", path)
	}
	return last, err
}
