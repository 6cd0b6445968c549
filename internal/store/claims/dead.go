package claims

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/runner"
)

// endDeadRuns releases the locks of the runs whose processes have died. A document that is to be
// written needs more than a guess, so with fence it first makes sure that they can do nothing more.
// It returns [backend.ErrConflict] if the document must be read again.
func (t *Table) endDeadRuns(d *Document, fence bool) error {
	dead, err := t.deadRuns(d)
	if err != nil || len(dead) == 0 {
		return err
	}
	// A run that ended normally a moment ago looks dead in the version that was read before.
	switch latest, err := t.store.Claims().ReadVersion(new(Document)); {
	case err != nil:
		return err
	case latest != d.version:
		return backend.ErrConflict
	}
	for _, run := range dead {
		if fence {
			if err := t.fence(run); err != nil {
				return err
			}
		}
		run.Killed = run.Job != ""
		if err := t.endRun(d, run); err != nil {
			return err
		}
	}
	d.dropUnusedRuns()
	return nil
}

func (t *Table) deadRuns(d *Document) (dead []*Run, _ error) {
	alive := map[string]bool{}
	for _, run := range d.Runs {
		if !run.IsLive() {
			continue
		}
		if _, tested := alive[run.Runner]; !tested {
			isAlive, err := t.store.Runners().IsAlive(run.Runner)
			if err != nil {
				return nil, err
			}
			alive[run.Runner] = isAlive
		}
		if !alive[run.Runner] {
			dead = append(dead, run)
		}
	}
	return dead, nil
}

// fence stops a run whose process has only stalled from starting a stage that is not in its journal yet.
func (t *Table) fence(run *Run) error {
	switch err := t.store.Runners().Revoke(run.Runner); {
	case errors.Is(err, runner.ErrAlive):
		return backend.ErrConflict
	case err != nil || run.RunsKey == "":
		return err
	}
	// A journal that is damaged cannot be read either, and its hosts then count as being in any stage.
	if err := t.store.RunsAt(run.RunsKey).Fence(run.ID, run.Runner); errors.Is(err, backend.ErrUnavailable) {
		return fmt.Errorf("taking over from run %s: %w", run.ID, err)
	}
	return nil
}

// endRun releases a run's lock. Each host that it was working on gets the state that its journal shows.
func (t *Table) endRun(d *Document, run *Run) error {
	read := t.journalOnce(run)
	for _, h := range slices.Clone(d.Hosts) {
		if h.Run != run.ID || !h.Working {
			continue
		}
		stored, err := read()
		if errors.Is(err, backend.ErrUnavailable) {
			return err // at the first host, so nothing has changed yet
		}
		d.endWork(h, currentOutage(run, stored, h))
	}
	d.endJobs(func(j Job) bool { return j.Run == run.ID }, true)
	d.endedLocks = append(d.endedLocks, run.Lock)
	run.Lock = ""
	run.Runner = ""
	run.Groups = nil
	run.Stop = false
	return nil
}

func (t *Table) journalOnce(run *Run) func() (*journal.Run, error) {
	return sync.OnceValues(func() (*journal.Run, error) { return t.Journal(run) })
}

// currentOutage returns the latest state of a host that a run is working on. stored is nil if the journal cannot be read.
func currentOutage(run *Run, stored *journal.Run, h *Host) Outage {
	if stored == nil || h.Index < 0 || h.Index >= len(stored.Entries) {
		// The host may be in any stage.
		drains := run.Spec.Rollout.Drains()
		return Outage{Drained: drains || h.Drained, PartlyDrained: true, Down: true, Mark: WorkMark(run.ID, h.Index)}
	}
	entry := stored.Entries[h.Index]
	outage := h.Outage // it holds if the host has entered no stage under this lock
	if entry.Lock == run.Lock {
		outage = OutageOf(run.ID, entry)
	}
	if stored.Behind { // the health check and the after hook run even if they cannot be recorded
		entry.Stage = journal.After
		outage.Unrecorded = true
		outage.PartlyDrained = outage.Drained
		outage.Unhealthy = run.Spec.Rollout.Health != ""
		if run.Spec.Rollout.After != "" {
			outage.Hook = entry.HookName(run.ID)
		}
	}
	return outage
}

// Refresh gives each host that is being worked on the stage and state that its journal shows.
func (t *Table) Refresh(d *Document) {
	journals := map[string]func() (*journal.Run, error){}
	for _, h := range d.Hosts {
		if !h.Working {
			continue
		}
		if journals[h.Run] == nil {
			journals[h.Run] = t.journalOnce(d.Runs[h.Run])
		}
		stored, _ := journals[h.Run]()
		h.Outage = currentOutage(d.Runs[h.Run], stored, h)
	}
}
