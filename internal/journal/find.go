package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/state"
)

// Last is the word for the run that began or ended most recently.
const Last = "last"

// ErrNoRun means that no run is on record, or none with the id that was asked for.
var ErrNoRun = errors.New("no such run is on record")

func (s Store) ids() ([]string, error) {
	entries, err := os.ReadDir(s.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Find returns the whole id of the run that word means: an id, the start of only one, or Last.
func (s Store) Find(word string) (string, error) {
	if word == Last {
		last, err := s.readLast()
		if err == nil && last.Run == "" {
			err = fmt.Errorf("%w: the last run was made by an older roster, which kept only @failed and @lost", ErrNoRun)
		}
		return last.Run, err
	}
	ids, err := s.ids()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return word == "" || !strings.HasPrefix(id, word) })
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("%w for this config: %.40q; see roster history", ErrNoRun, word)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%q is the start of %d runs' ids; give more of it", word, len(ids))
}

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

// forgetLast keeps an earlier run from passing for one that could not be recorded, if the folder allows even that.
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
