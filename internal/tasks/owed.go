package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
)

// owedSteps are the steps of one host that a change has called for, and that have not yet passed.
type owedSteps struct {
	state.Header
	Host  roster.Identity `json:"host"`
	Steps []string        `json:"steps"`
	// Debts holds a random token for each owed step, which is replaced each time that the step becomes owed. A run of
	// the step clears it only if the token is still the one that was there when the run began.
	Debts map[string]string `json:"debts,omitempty"`

	path string
	// oldPaths are where version 1 may have kept the record.
	oldPaths []string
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
	o := &owedSteps{Host: h.Identity(), path: filepath.Join(stateDir, "owed", state.HostKey(h.Identity(), inventory)+".json")}
	for _, name := range state.Names(inventory) {
		o.oldPaths = append(o.oldPaths, filepath.Join(stateDir, "due", state.Key(name, cmp.Or(h.InstanceID(), h.Name))+".json"))
	}
	return o, o.read()
}

// read gets the steps from the records of both versions.
func (o *owedSteps) read() error {
	o.Steps, o.Debts = nil, map[string]string{}
	if _, err := state.Read(o.path, o); err != nil {
		return err
	}
	for _, path := range o.oldPaths {
		var old owedStepsV1
		if _, err := state.Read(path, &old); err != nil {
			return err
		}
		o.Steps = append(o.Steps, old.Steps...)
	}
	return nil
}

// add records that steps are owed.
func (o *owedSteps) add(ctx context.Context, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	return o.update(ctx, func() {
		o.Steps = append(o.Steps, keys...)
		for _, key := range keys {
			o.Debts[key] = rand.Text()[:8]
		}
	})
}

// settle records that a step has passed. The argument debt is its value in Debts from before it
// ran: if that has changed, another apply has made the step owed again, and it stays so.
func (o *owedSteps) settle(ctx context.Context, key, debt string) error {
	return o.update(ctx, func() {
		if o.Debts[key] == debt {
			o.Steps = slices.DeleteFunc(o.Steps, func(step string) bool { return step == key })
			delete(o.Debts, key)
		}
	})
}

// update changes the record as it is on disk now, under a lock that keeps other applies out.
func (o *owedSteps) update(ctx context.Context, change func()) error {
	// Records share 256 lock files, so that those neither pile up nor make every host wait for one.
	dir, name := filepath.Split(o.path)
	unlock, err := state.Lock(context.WithoutCancel(ctx), filepath.Join(dir, "locks", name[:2]))
	if err != nil {
		return err
	}
	defer unlock()
	if err := o.read(); err != nil {
		return err
	}
	change()
	o.Steps = slices.Compact(slices.Sorted(slices.Values(o.Steps)))
	if len(o.Steps) == 0 {
		return state.Remove(append(o.oldPaths, o.path)...)
	}
	if err := state.Write(o.path, o); err != nil {
		return err
	}
	return state.Remove(o.oldPaths...)
}

func owedKey(task Ref, s *step) string { return task.String() + " " + s.watchID }

// watchersOf returns the keys of the tasks' steps that watch a file.
func (l *Library) watchersOf(file string, tasks []Ref) []string {
	var keys []string
	for _, ref := range tasks {
		t, _ := l.load(ref) // a broken task is reported when it is applied
		for _, s := range t.steps {
			if s.watches(file) {
				keys = append(keys, owedKey(t.Ref, s))
			}
		}
	}
	return keys
}

// orphans returns the keys of the steps that are owed in one of tasks, and that it no longer has.
func (l *Library) orphans(owed *owedSteps, tasks []Ref) []string {
	var orphans []string
	for _, ref := range tasks {
		t, _ := l.load(ref) // a broken task has already failed the plan
		for _, key := range owed.Steps {
			// What follows the task's name is a path. Anything else is the rest of a longer name.
			watchID, named := strings.CutPrefix(key, t.String()+" ")
			ours := named && strings.IndexAny(watchID, "/~") == 0
			if ours && !slices.ContainsFunc(t.steps, func(s *step) bool { return s.watchID == watchID }) {
				orphans = append(orphans, key)
			}
		}
	}
	return orphans
}
