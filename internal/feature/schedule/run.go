package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A Tick is one call of "schedule run".
type Tick struct {
	// Only, if set, names the one job to run, whether or not it is due.
	Only string
	// BeforeLogin is called once, if there is any job to start.
	BeforeLogin func(ctx context.Context, hosts []*roster.Host) error
	// Access holds the flags of "schedule run". A rollout's journal stores them, so that a resume uses the same ones.
	Access spec.Access
	// Report is called with each result, and the job's output, once it is recorded. Calls are never concurrent.
	Report func(*Job, fleet.Result)
	// Unfinished is called for each rollout that has a journal and a host that is not ok.
	// The call comes after the rollout's results or, if its process was killed, at the next tick.
	Unfinished func(job, run string, killed bool)
	// SaveOutput opens the files of one host in the folder of a job's out_dir.
	SaveOutput func(dir string, h *roster.Host) (fleet.Output, error)
}

// Run runs the jobs that are due. If none is due, it makes no cloud call.
// It returns how many were not started because an earlier run is still in progress.
func (s *Scheduler) Run(ctx context.Context, t Tick) (busy int, err error) {
	defer s.releaseLock()
	byName := t.Only != ""
	if byName && !containsJob(s.jobs.all(), t.Only) {
		return 0, fmt.Errorf("there is no job %q", t.Only)
	}
	s.reportKilled(t)
	due, err := s.anyDue(ctx)
	if err != nil {
		return 0, err
	}
	if !due && !byName {
		return 0, nil
	}
	found, err := s.Fleet.List(ctx, fleet.Query{
		Target: "*",
		Users:  true,
		Whole:  true,
		Keep:   func(h *roster.Host) bool { return len(s.jobs.forHost(h)) > 0 },
	})
	if err != nil {
		return 0, err
	}
	outcome, err := s.claim(ctx, found, t.Only)
	claimed, running := outcome.started, outcome.busy
	for _, hj := range outcome.missed {
		t.Report(hj.job, fleet.Result{Result: sshrun.ResultOf(missedError(hj)), Host: hj.host})
	}
	// Run the claimed jobs even after an error. Their starts are recorded, so they would otherwise miss this firing.
	if len(claimed) > 0 {
		err = errors.Join(err, s.runAll(ctx, claimed, t))
	}
	for _, hj := range running {
		s.Log.Warn(fmt.Sprintf("%s is still running, so it is not started on %s now", hj.job.Name, hj.host.Name))
	}
	if byName && err == nil && len(claimed)+len(running) == 0 {
		return 0, errs.Reword(fleet.ErrNoMatch, "no running host has the job %q", t.Only)
	}
	return len(running), err
}
