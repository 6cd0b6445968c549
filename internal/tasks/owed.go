package tasks

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
)

// owedSteps are the steps of one host that a change has called for, and that have not yet passed.
type owedSteps struct {
	state.Header
	Host  roster.Identity `json:"host"`
	Steps []string        `json:"steps"`

	// oldPath is where version 1 kept the record.
	path, oldPath string
}

// FormatVersion implements state.Record.
func (*owedSteps) FormatVersion() int { return 2 }

// owedStepsV1 knew an instance by its id alone, and a machine by its name.
type owedStepsV1 struct {
	state.Header
	Steps []string `json:"steps"`
}

// FormatVersion implements state.Record.
func (*owedStepsV1) FormatVersion() int { return 1 }

func readOwed(stateDir, inventory string, h *roster.Host) (*owedSteps, error) {
	o := &owedSteps{
		Host:    h.Identity(),
		path:    filepath.Join(stateDir, "owed", state.HostKey(h.Identity(), inventory)+".json"),
		oldPath: filepath.Join(stateDir, "due", state.Key(inventory, cmp.Or(h.InstanceID(), h.Name))+".json"),
	}
	return o, o.read()
}

// read gets the steps from the records of both versions.
func (o *owedSteps) read() error {
	var old owedStepsV1
	o.Steps = nil
	_, err := state.Read(o.path, o)
	_, oldErr := state.Read(o.oldPath, &old)
	o.Steps = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Steps, old.Steps))))
	return errors.Join(err, oldErr)
}

// set records whether the steps are owed. It reads again first, to keep what another apply has added since.
func (o *owedSteps) set(keys []string, owed bool) error {
	if len(keys) == 0 {
		return nil
	}
	if err := o.read(); err != nil {
		return err
	}
	o.Steps = slices.DeleteFunc(o.Steps, func(key string) bool { return slices.Contains(keys, key) })
	if owed {
		o.Steps = append(o.Steps, keys...)
	}
	if len(o.Steps) == 0 {
		return state.Remove(o.path, o.oldPath)
	}
	if err := state.Write(o.path, o); err != nil {
		return err
	}
	return state.Remove(o.oldPath)
}

func owedKey(task Ref, s *step) string { return task.String() + " " + s.watchID }

// watchersOf returns the keys of the tasks' steps that watch a file.
func (l *Library) watchersOf(file string, tasks []Ref) []string {
	var keys []string
	for _, task := range tasks {
		steps, _ := l.load(task) // a broken task is reported when it is applied
		for _, s := range steps {
			if s.watches(file) {
				keys = append(keys, owedKey(task, s))
			}
		}
	}
	return keys
}
