package tasks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
)

// dueSteps are the steps of one host that a change has made due, and that have not yet passed.
type dueSteps struct {
	state.Header
	Host  string   `json:"host"`
	Steps []string `json:"steps"`

	path string
}

// FormatVersion implements state.Record.
func (*dueSteps) FormatVersion() int { return 1 }

func readDue(stateDir, inventory string, h *roster.Host) (*dueSteps, error) {
	id := h.Name
	if h.Instance != nil {
		id = h.Instance.ID // which outlives a change of name
	}
	d := &dueSteps{Host: id, path: filepath.Join(stateDir, "due", state.Key(inventory, id)+".json")}
	_, err := state.Read(d.path, d)
	return d, err
}

// set records whether the steps are due. It reads again first, to keep what another apply has added since.
func (d *dueSteps) set(keys []string, due bool) error {
	if len(keys) == 0 {
		return nil
	}
	if _, err := state.Read(d.path, d); err != nil {
		return err
	}
	if d.Steps = slices.DeleteFunc(d.Steps, func(key string) bool { return slices.Contains(keys, key) }); due {
		d.Steps = append(d.Steps, keys...)
	}
	if len(d.Steps) > 0 {
		return state.Write(d.path, d)
	}
	if err := os.Remove(d.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func dueKey(task Ref, s *step) string { return task.String() + " " + s.watchID }

// watchersOf returns the due keys of the tasks' steps that watch a file.
func (l *Library) watchersOf(file string, tasks []Ref) []string {
	var keys []string
	for _, task := range tasks {
		steps, _ := l.load(task) // a broken task is reported when it is applied
		for _, s := range steps {
			if s.watches(file) {
				keys = append(keys, dueKey(task, s))
			}
		}
	}
	return keys
}
