package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// Retries says which hosts may have their work started again when a run is resumed.
type Retries struct {
	// Failed retries the hosts that failed or timed out. Lost retries the hosts whose outcome is unknown.
	Failed, Lost bool
}

// A Resumption is a plan for resuming a recorded run. Put it in a [Rollout].
type Resumption struct {
	ID string
	// Hosts are the hosts to resume: those that were cut short between two stages or in a stage that can safely
	// continue, those on which nothing began, and those to retry. They are the same instances even if renamed.
	Hosts []*roster.Host
	// Skipped are the run's other hosts that are not ok.
	Skipped []SkippedHost

	run *journal.Run
	// actions holds the action for each host of the original run.
	actions []rollout.Action
	// runIndexes holds, for each of Hosts, its index in the original run.
	runIndexes []int
	// outOfService holds the indexes in the original run of the hosts that count as drained or down.
	outOfService []int
}

// A SkippedHost is a host that is not ok, and that a resumed run skips.
type SkippedHost struct {
	Name   string
	Status sshrun.Status
	// Gone is set if it is no longer running, or is a machine that now has another address.
	// OutOfService is set if it was left drained or down.
	Gone, OutOfService bool
}

// Resume works out how to resume a recorded run, and asks the clouds for its hosts. run is a run's id,
// a prefix of one, or "last". Resume changes nothing: pass its result to [Fleet.Run].
func (f *Fleet) Resume(ctx context.Context, run string, retry Retries) (*Resumption, error) {
	r, err := f.newResumption(run)
	if err != nil {
		return nil, err
	}
	wanted := map[roster.Identity]bool{}
	for i, entry := range r.run.Entries {
		r.actions[i] = rollout.ActionFor(entry, r.run.Durable, rollout.Retries(retry))
		if r.actions[i].Runs() {
			wanted[r.run.Hosts[i].Identity] = true
		}
	}
	present, err := f.findHosts(ctx, wanted, r.run.Target)
	if err != nil {
		return nil, err
	}
	for i, member := range r.run.Hosts {
		entry := r.run.Entries[i]
		h := present[member.Identity]
		stillExists := h != nil && journal.MemberOf(h).Address == member.Address
		gone := r.actions[i].Runs() && !stillExists
		// A host that is gone can never be put back in service. Once the user asks for a retry,
		// it stops counting against the size of the waves, which it would otherwise block forever.
		stopCounting := gone && retry != Retries{}
		if entry.OutOfService() && !stopCounting {
			r.outOfService = append(r.outOfService, i)
		}
		switch {
		case r.actions[i] == rollout.Done:
		case r.actions[i] == rollout.Skip, gone:
			r.Skipped = append(r.Skipped, SkippedHost{
				Name:         member.Name,
				Status:       entry.Status(),
				Gone:         gone,
				OutOfService: entry.OutOfService(),
			})
			r.actions[i] = rollout.Skip
		default:
			r.Hosts = append(r.Hosts, h)
			r.runIndexes = append(r.runIndexes, i)
		}
	}
	return r, nil
}

func (f *Fleet) newResumption(ref string) (*Resumption, error) {
	run, err := f.readRun(ref)
	if err != nil {
		return nil, err
	}
	if run.Running {
		return nil, fmt.Errorf("run %s: %w", run.ID, journal.ErrRunning)
	}
	return &Resumption{ID: run.ID, run: run, actions: make([]rollout.Action, len(run.Hosts))}, nil
}

// findHosts lists the hosts that have the wanted identities.
// A failed source is ignored if runTarget, the target of the original run, rules it out.
func (f *Fleet) findHosts(
	ctx context.Context, wanted map[roster.Identity]bool, runTarget string,
) (map[roster.Identity]*roster.Host, error) {
	present := map[roster.Identity]*roster.Host{}
	if len(wanted) == 0 {
		return present, nil
	}
	s, err := f.newSearch(Query{
		Target:  "*",
		Keep:    func(h *roster.Host) bool { return wanted[h.Identity()] },
		Users:   true,
		Whole:   true,
		ForWork: true,
	})
	if err != nil {
		return nil, err
	}
	if original, err := target.Parse(runTarget); err == nil {
		s.target = original
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	for _, h := range s.found.Hosts {
		present[h.Identity()] = h
	}
	return present, s.checkFailures()
}

// wavesOf returns the remaining waves, as indexes into Hosts.
func (r *Resumption) wavesOf(hosts []*roster.Host) ([]waves.Wave, error) {
	if !slices.Equal(hosts, r.Hosts) {
		return nil, errors.New("a resumed run takes the Hosts of its Resumption")
	}
	planned := rollout.RemainingWaves(r.run, r.actions)
	for _, w := range planned {
		r.renumber(w.Hosts)
	}
	return planned, nil
}

// renumber converts indexes in the original run to indexes into Hosts, in place. A host that is not resumed has
// no index into Hosts, but may still be drained or down. It gets a placeholder, so that the waves can count it.
func (r *Resumption) renumber(hosts []int) {
	for i, runIndex := range hosts {
		index, found := slices.BinarySearch(r.runIndexes, runIndex)
		if !found {
			index = placeholderIndex(runIndex)
		}
		hosts[i] = index
	}
}

// reopenJournal takes over the journal of the run that is being resumed, and restores the state of its hosts.
func (r *run) reopenJournal() error {
	runs, err := r.fleet.runs()
	if err != nil {
		return err
	}
	resume := r.Resume
	w, current, err := runs.Reopen(resume.ID)
	if err != nil {
		return err
	}
	if err := r.checkResumable(current); err != nil {
		return errors.Join(err, w.Close())
	}
	if err := r.useJournal(w); err != nil {
		return err
	}
	r.id = resume.ID
	for i, runIndex := range resume.runIndexes {
		r.hostRuns[i].Restore(current.Entries[runIndex])
		if resume.actions[runIndex] == rollout.Retry {
			r.hostRuns[i].Retry()
		}
	}
	r.schedule.OutOfService = slices.Clone(resume.outOfService)
	resume.renumber(r.schedule.OutOfService)
	return w.MakeLast()
}

// checkResumable returns an error if the journal has changed since [Fleet.Resume] read it,
// or if it was written by a run with other stages.
func (r *run) checkResumable(current *journal.Run) error {
	if !reflect.DeepEqual(current.Entries, r.Resume.run.Entries) {
		return fmt.Errorf("run %s has been resumed by someone else meanwhile; try again", r.Resume.ID)
	}
	if !slices.Equal(r.stages.Order, current.Stages) || r.Durable != current.Durable {
		return fmt.Errorf("run %s has different stages from this rollout", r.Resume.ID)
	}
	return nil
}
