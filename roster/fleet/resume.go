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
	// Failed are those that failed or timed out, and Lost those whose outcome is unknown.
	Failed, Lost bool
}

// A Resumption is how a recorded run goes on. Put it in a [Rollout].
type Resumption struct {
	ID string
	// Hosts are those to go on with: hosts that were caught between two stages or in one that is safe to pick up,
	// hosts on which nothing began, and those to retry. They are the same instances, whatever they are called now.
	Hosts []*roster.Host
	// Skipped are the run's other hosts that are not ok.
	Skipped []SkippedHost

	run   *journal.Run
	moves []rollout.Action
	// members holds the position in the run of each of Hosts.
	members []int
	// out holds the positions in the run of the hosts that count as drained or down.
	out []int
}

// A SkippedHost is a host that a resumed run does not go on with.
type SkippedHost struct {
	Name   string
	Status sshrun.Status
	// Gone is set if it is no longer running, or is a machine that now has another address.
	// OutOfService is set if it was left drained or down.
	Gone, OutOfService bool
}

// Resume works out how a recorded run goes on, and asks the clouds for its hosts. Run is an id,
// the start of one, or "last". It changes nothing: give the result to [Fleet.Run].
func (f *Fleet) Resume(ctx context.Context, run string, retry Retries) (*Resumption, error) {
	r, err := f.readToResume(run)
	if err != nil {
		return nil, err
	}
	wanted := map[roster.Identity]bool{}
	for i, e := range r.run.Entries {
		r.moves[i] = rollout.ActionFor(e, r.run.Durable, rollout.Retries(retry))
		if r.moves[i].Runs() {
			wanted[r.run.Hosts[i].Identity] = true
		}
	}
	present, err := f.findAgain(ctx, wanted, r.run.Target)
	if err != nil {
		return nil, err
	}
	for i, member := range r.run.Hosts {
		e := r.run.Entries[i]
		h := present[member.Identity]
		gone := r.moves[i].Runs() && (h == nil || journal.MemberOf(h).Address != member.Address)
		// A host that has gone can never be put back. Asking for a retry gives up its place in the wave.
		if e.OutOfService() && (!gone || retry == Retries{}) {
			r.out = append(r.out, i)
		}
		switch {
		case r.moves[i] == rollout.Done:
		case r.moves[i] == rollout.Skip, gone:
			r.Skipped = append(r.Skipped, SkippedHost{Name: member.Name, Status: e.Status(), Gone: gone, OutOfService: e.OutOfService()})
			r.moves[i] = rollout.Skip
		default:
			r.Hosts = append(r.Hosts, h)
			r.members = append(r.members, i)
		}
	}
	return r, nil
}

func (f *Fleet) readToResume(word string) (*Resumption, error) {
	run, err := f.readRun(word)
	if err != nil {
		return nil, err
	}
	if run.Running {
		return nil, fmt.Errorf("run %s: %w", run.ID, journal.ErrRunning)
	}
	return &Resumption{ID: run.ID, run: run, moves: make([]rollout.Action, len(run.Hosts))}, nil
}

// findAgain lists the hosts that have these identities. A source may fail if the run's own target ruled it out.
func (f *Fleet) findAgain(ctx context.Context, wanted map[roster.Identity]bool, selector string) (map[roster.Identity]*roster.Host, error) {
	present := map[roster.Identity]*roster.Host{}
	if len(wanted) == 0 {
		return present, nil
	}
	s, err := f.newSearch(Query{Target: "*", Users: true, Whole: true, ForWork: true, Keep: func(h *roster.Host) bool { return wanted[h.Identity()] }})
	if err != nil {
		return nil, err
	}
	if original, err := target.Parse(selector); err == nil {
		s.parsed = original
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	for _, h := range s.Hosts {
		present[h.Identity()] = h
	}
	return present, s.judgeFailures()
}

// wavesOf returns the waves that are left, as positions in Hosts.
func (r *Resumption) wavesOf(hosts []*roster.Host) ([]waves.Wave, error) {
	if !slices.Equal(hosts, r.Hosts) {
		return nil, errors.New("a resumed run takes the Hosts of its Resumption")
	}
	planned := rollout.Resume(r.run, r.moves)
	for _, w := range planned {
		r.renumber(w.Hosts)
	}
	return planned, nil
}

// renumber turns positions in the run into those in Hosts. A host that is not resumed has no position in Hosts, but may
// still be drained or down. It gets a negative number of its own, so that the waves can count it.
func (r *Resumption) renumber(hosts []int) {
	for i, member := range hosts {
		at, found := slices.BinarySearch(r.members, member)
		if !found {
			at = -1 - member
		}
		hosts[i] = at
	}
}

// reopen takes over the journal of the run that is resumed.
func (r *run) reopen() error {
	runs, err := r.fleet.runs()
	if err != nil {
		return err
	}
	from := r.Resume
	w, now, err := runs.Reopen(from.ID)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(now.Entries, from.run.Entries) {
		return errors.Join(fmt.Errorf("run %s has been resumed by someone else meanwhile; try again", from.ID), w.Close())
	}
	if !slices.Equal(r.stages.Order, now.Stages) || r.Durable != now.Durable {
		return errors.Join(fmt.Errorf("run %s had other stages than this rollout", from.ID), w.Close())
	}
	if err := r.hold(w); err != nil {
		return err
	}
	r.id = from.ID
	for i, member := range from.members {
		t := &r.turns[i]
		t.Entry = now.Entries[member]
		if from.moves[member] == rollout.Retry {
			t.Retry()
		}
	}
	r.schedule.OutOfService = slices.Clone(from.out)
	from.renumber(r.schedule.OutOfService)
	return w.MakeLast()
}
