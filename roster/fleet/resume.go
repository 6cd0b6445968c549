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
	// Hosts are the hosts to resume: those that stopped anywhere but in work that is not safe to
	// repeat, those on which nothing began, and those to retry. They are the same instances even if renamed.
	Hosts []*roster.Host
	// Skipped are the run's other hosts that are not ok.
	Skipped []SkippedHost

	run *journal.Run
	// takesOver is set if the run seemed to be running.
	takesOver bool
	// actions holds the action for each host of the original run.
	actions []rollout.Action
	// runIndexes holds, for each of Hosts, its index in the original run.
	runIndexes []int
	// present holds those of the run's unfinished hosts that are running now.
	present map[roster.Identity]*roster.Host
}

// A SkippedHost is a host that is not ok, and that a resumed run skips.
type SkippedHost struct {
	Name   string
	Status sshrun.Status
	// Gone is set if it is no longer running, or is a machine that now has another address.
	// OutOfService is set if it is drained, down or unhealthy.
	Gone, OutOfService bool
}

// Resume works out how to resume a recorded run, and asks the clouds for its hosts. run is a run's id,
// a prefix of one, or "last". Resume changes nothing: pass its result to [Fleet.Run].
func (f *Fleet) Resume(ctx context.Context, run string, retry Retries) (*Resumption, error) {
	return f.resume(ctx, run, retry, false)
}

// TakeOver is like Resume, for a run in a bucket whose process may be dead, but has not been silent for long enough.
// That process starts nothing more once [Fleet.Run] has been given the result.
func (f *Fleet) TakeOver(ctx context.Context, run string, retry Retries) (*Resumption, error) {
	return f.resume(ctx, run, retry, true)
}

func (f *Fleet) resume(ctx context.Context, run string, retry Retries, takeOver bool) (*Resumption, error) {
	r, err := f.newResumption(run, takeOver)
	if err != nil {
		return nil, err
	}
	claimed, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	wanted := map[roster.Identity]bool{}
	for i, entry := range r.run.Entries {
		r.actions[i] = rollout.ActionFor(entry, r.run.Durable, rollout.Retries(retry))
		if id := r.run.Hosts[i].Identity; r.actions[i].Runs() || r.actions[i] == rollout.Skip && claimed.Host(id) != nil {
			wanted[id] = true
		}
	}
	if r.present, err = f.findHosts(ctx, wanted, r.run.Target); err != nil {
		return nil, err
	}
	for i, member := range r.run.Hosts {
		h := r.present[member.Identity]
		if h != nil && journal.MemberOf(h).Address != member.Address {
			h = nil
			delete(r.present, member.Identity)
		}
		switch gone := r.actions[i].Runs() && h == nil; {
		case r.actions[i] == rollout.Done:
		case r.actions[i] == rollout.Skip, gone:
			outage := claimed.Host(member.Identity)
			r.Skipped = append(r.Skipped, SkippedHost{
				Name:         member.Name,
				Status:       r.run.Entries[i].Status(),
				Gone:         gone,
				OutOfService: outage != nil && !outage.OnlyAwaitsWork(),
			})
			r.actions[i] = rollout.Skip
		default:
			r.Hosts = append(r.Hosts, h)
			r.runIndexes = append(r.runIndexes, i)
		}
	}
	f.alertIfOvertaken(r)
	return r, nil
}

// alertIfOvertaken names the newest rollout that has worked on any of the hosts to resume since the run began.
func (f *Fleet) alertIfOvertaken(r *Resumption) {
	if !r.run.Rollout {
		return
	}
	toResume := byIdentity(r.Hosts)
	history, _ := f.History() // the run itself was read from there
	for _, listed := range history {
		if !listed.Time.After(r.run.Time) {
			return
		}
		if !listed.Rollout {
			continue
		}
		later, err := f.readRun(listed.ID)
		if err != nil {
			continue
		}
		var names []string
		for i, member := range later.Hosts {
			if toResume[member.Identity] != nil && later.Entries[i].Stage != "" {
				names = append(names, member.Name)
			}
		}
		if len(names) > 0 {
			f.alert(fmt.Sprintf("the later run %s (%.60s) has worked on %s, and this older run may undo that",
				later.ID, later.Work, target.Brief(names)))
			return
		}
	}
}

// WorkHasEnded reports whether the host at an index into Hosts is resumed after its work.
func (r *Resumption) WorkHasEnded(index int) bool {
	entry := r.run.Entries[r.runIndexes[index]]
	next := rollout.PendingStage(entry, r.run.Stages)
	isPastWork := next != journal.Before && next != journal.Work || entry.Exit != nil
	return r.actions[r.runIndexes[index]] == rollout.Continue && isPastWork
}

func (f *Fleet) newResumption(ref string, takeOver bool) (*Resumption, error) {
	run, err := f.readRun(ref)
	switch {
	case err != nil:
		return nil, err
	case run.Running && !f.store.IsShared():
		return nil, fmt.Errorf("run %s: %w", run.ID, journal.ErrRunning)
	case run.Running && !takeOver && run.Silence > 0:
		return nil, fmt.Errorf("run %s: %w, as far as roster can tell, but has been silent for %s; resume it after two "+
			"minutes of silence or, if you are sure that it has died, add --take-over", run.ID, journal.ErrRunning, run.Silence)
	case run.Running && !takeOver:
		return nil, fmt.Errorf("run %s: %w, or was a moment ago; resume it after two minutes of silence or, "+
			"if you are sure that its roster has died, add --take-over",
			run.ID, journal.ErrRunning)
	case run.Abandoned:
		return nil, fmt.Errorf("run %s was abandoned, and cannot be resumed", run.ID)
	}
	r := &Resumption{ID: run.ID, run: run, takesOver: run.Running, actions: make([]rollout.Action, len(run.Hosts))}
	run.AssumeEnded()
	return r, nil
}

// EndOldProcess makes the process of a run from [Fleet.TakeOver] count as dead, which releases its lock.
// Run does that by itself, so call this only if there are no hosts to resume.
func (f *Fleet) EndOldProcess(r *Resumption) error {
	if !r.takesOver {
		return nil
	}
	runs, err := f.runs()
	if err == nil {
		err = runs.TakeOver(r.run)
	}
	if err != nil {
		return fmt.Errorf("run %s cannot be taken over: %w", r.ID, err)
	}
	return nil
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
func (r *Resumption) wavesOf(hosts []*roster.Host, outages rollout.Outages) ([]waves.Wave, error) {
	if !slices.Equal(hosts, r.Hosts) {
		return nil, errors.New("a resumed run takes the Hosts of its Resumption")
	}
	isOutOfService := func(host int) bool { return outages.Selected[r.run.Hosts[host].Identity] != nil }
	planned := rollout.RemainingWaves(r.run, r.actions, isOutOfService)
	for _, w := range planned {
		for i, runIndex := range w.Hosts {
			w.Hosts[i], _ = slices.BinarySearch(r.runIndexes, runIndex)
		}
	}
	return planned, nil
}

// reopenJournal takes over the journal of the run that is being resumed, and restores the state of its hosts.
func (r *run) reopenJournal(ctx context.Context) error {
	runs, err := r.fleet.runs()
	if err != nil {
		return err
	}
	resume := r.Resume
	w, current, err := runs.Reopen(ctx, resume.ID, r.journalOptions())
	if err != nil {
		return err
	}
	if err := r.checkResumable(current); err != nil {
		return errors.Join(err, w.Close())
	}
	if err := r.useJournal(w); err != nil {
		return err
	}
	for i, runIndex := range resume.runIndexes {
		r.hostRuns[i].Restore(current.Entries[runIndex])
		if resume.actions[runIndex] == rollout.Retry {
			r.hostRuns[i].Retry()
		}
		r.hostRuns[i].ResumedBy = r.fleet.store.Caller.User
		// The reason that a host was skipped, such as --max-fail, no longer holds, even if roster is killed before its turn.
		if e := current.Entries[runIndex]; e.Stage == "" && e.Result != nil && e.Result.Status == sshrun.Skipped {
			w.Add(journal.Entry{Host: runIndex, Attempt: e.Attempt})
		}
	}
	return w.MakeLast()
}

// checkResumable returns an error if the journal has changed since [Fleet.Resume] read it,
// or if it was written by a run with other stages.
func (r *run) checkResumable(current *journal.Run) error {
	hasChanged := !reflect.DeepEqual(current.Entries, r.Resume.run.Entries)
	if hasChanged && r.Resume.takesOver {
		return fmt.Errorf("run %s was alive, and has got further; it now starts nothing more, so resume it again", r.Resume.ID)
	}
	if hasChanged {
		return fmt.Errorf("run %s has been resumed by someone else meanwhile; try again", r.Resume.ID)
	}
	if !slices.Equal(r.stages.Order, current.Stages) || r.Durable != current.Durable {
		return fmt.Errorf("run %s has different stages from this rollout", r.Resume.ID)
	}
	return nil
}
