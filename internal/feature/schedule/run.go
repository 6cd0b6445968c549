package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A Tick is one call of "schedule run".
type Tick struct {
	// Only, if set, names the one job to run, due or not.
	Only string
	// BeforeLogin is called once, if there is any job to start.
	BeforeLogin func(ctx context.Context, hosts []*roster.Host) error
	// Access holds the tick's flags. A rollout's journal keeps them for its resume.
	Access spec.Access
	// Report is given each result once it is recorded, with the job's output. Calls are never concurrent.
	Report func(*Job, fleet.Result)
	// Unfinished is told of a rollout that has a journal and a host that is not ok:
	// after its results or, if it was killed, at the next tick.
	Unfinished func(job, run string, killed bool)
}

// Run runs the jobs that are due. With none due, it makes no cloud call. It returns
// how many were not started because an earlier run of theirs is still going.
func (s *Scheduler) Run(ctx context.Context, t Tick) (busy int, err error) {
	defer s.release()
	if t.Only != "" && !s.has(t.Only) {
		return 0, fmt.Errorf("there is no job %q", t.Only)
	}
	s.reportKilled(t)
	if due, err := s.anyDue(ctx); err != nil || !due && t.Only == "" {
		return 0, err
	}
	found, err := s.Fleet.List(ctx, fleet.Query{Target: "*", Users: true, Whole: true, Keep: func(h *roster.Host) bool { return len(s.jobsOf(h)) > 0 }})
	if err != nil {
		return 0, err
	}
	// The starts that were recorded before any error must still be run, or they would miss their turn.
	starts, running, err := s.claim(ctx, found, t.Only)
	if len(starts) > 0 {
		err = errors.Join(err, s.runAll(ctx, starts, found.Hosts, t))
	}
	for _, r := range running {
		s.Log.Warn(fmt.Sprintf("%s is still running, so it is not started on %s now", r.job.Name, r.host.Name))
	}
	if t.Only != "" && err == nil && len(starts)+len(running) == 0 {
		return 0, noHostError(fmt.Sprintf("no running host has the job %q", t.Only))
	}
	return len(running), err
}

// A noHostError is a fleet.ErrNoMatch with a message of its own.
type noHostError string

func (e noHostError) Error() string { return string(e) }

func (noHostError) Unwrap() error { return fleet.ErrNoMatch }
