package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A Tick is one call of "schedule run".
type Tick struct {
	// Only, if set, names the one job to run, due or not.
	Only string
	// BeforeLogin is called once, if there is any job to start.
	BeforeLogin func(ctx context.Context, hosts []*roster.Host) error
	// Request returns what a rollout's journal must keep, for [Scheduler.Resume] to be called with the same job.
	Request func(*Job) json.RawMessage
	// Report is given each result once it is recorded, with the job's output. Calls are never concurrent.
	Report func(*Job, fleet.Result)
	// Unfinished is told of a rollout that has a journal and a host that is not ok: after its results or, if it was killed, at the next tick.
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

// runAll does the plain jobs in one run, in which a host appears once for each of its jobs, and each rollout in a run of its own.
func (s *Scheduler) runAll(ctx context.Context, starts []start, all []*roster.Host, t Tick) error {
	if err := t.BeforeLogin(ctx, hostsOf(starts)); err != nil {
		return s.newBatch(starts).failAll(err)
	}
	var mu sync.Mutex // for errs, and the tick's functions
	var errs []error
	var lanes sync.WaitGroup
	for name, lane := range inLanes(starts) {
		lanes.Go(func() {
			defer s.endRollout(name)
			for _, starts := range lane {
				err := s.newBatch(starts).run(ctx, all, t, &mu)
				mu.Lock()
				errs = append(errs, err)
				mu.Unlock()
			}
		})
	}
	lanes.Wait()
	return errors.Join(errs...)
}

// inLanes groups starts into batches. Those of a lane run one after another. Each job name with a rollout has a
// lane, with a batch for each way in which it is defined, and all the plain jobs are one batch in the lane "".
func inLanes(starts []start) map[string][][]start {
	lanes, place := map[string][][]start{}, map[string]int{}
	for _, start := range starts {
		var name, definition string
		if start.job.isRollout() {
			flags, args := start.job.Words()
			name, definition = start.job.Name, fmt.Sprintf("%q %q", flags, args)
		}
		if _, known := place[definition]; !known {
			place[definition], lanes[name] = len(lanes[name]), append(lanes[name], nil)
		}
		batch := &lanes[name][place[definition]]
		*batch = append(*batch, start)
	}
	return lanes
}

// outElsewhere counts the drained or down hosts, among all, that have a job of the batch's name and are not in the batch.
func (b *batch) outElsewhere(all []*roster.Host) (count int) {
	inBatch := map[*roster.Host]bool{}
	for _, start := range b.starts {
		inBatch[start.host] = true
	}
	for _, h := range all {
		for _, j := range b.jobsOf(h) {
			if j.Name != b.starts[0].job.Name || inBatch[h] {
				continue
			}
			if l := b.readLast(h, j); l.Drained || l.Down {
				count++
			}
		}
	}
	return count
}

// run does the batch for a tick, whose functions it calls with mu held. All are the hosts that have any job.
func (b *batch) run(ctx context.Context, all []*roster.Host, t Tick, mu *sync.Mutex) error {
	if t.Only == "" {
		b.fired = time.Now()
		if !b.starts[0].job.Flags.Coupled() { // the shortest wait first, since a host that waits counts toward --parallel
			slices.SortStableFunc(b.starts, func(x, y start) int { return cmp.Compare(x.job.wait(x.host), y.job.wait(y.host)) })
		}
	}
	j, hosts, outputs := b.starts[0].job, hostsOf(b.starts), make([]*output, len(b.starts))
	rollout := fleet.Rollout{HookDir: b.Config.Dir, Output: func(i int) (fleet.Output, error) {
		outputs[i] = newOutput()
		return fleet.Output{Stdout: &outputs[i].stdout, Stderr: &outputs[i].stderr}, nil
	}}
	if j.isRollout() {
		rollout = j.Flags.AddTo(rollout, len(hosts), nil)
		rollout.Record = &fleet.Record{Target: cmp.Or(j.Target, target.Brief(roster.Names(hosts))), Work: "job " + j.Name + ": " + j.Work(), Request: t.Request(j), Aside: true}
	}
	if j.Flags.InWaves() {
		rollout.OutElsewhere = b.outElsewhere(all)
	}
	defer b.ended()
	work, finished := b.bind(&rollout), true
	for result, err := range b.Fleet.Run(ctx, hosts, work, rollout) {
		if err != nil && j.isRollout() {
			err = fmt.Errorf("job %s: %w", j.Name, err)
		}
		if err != nil {
			return b.failAll(err)
		}
		out := outputs[result.Index]
		result.Stdout, result.Stderr, outputs[result.Index] = out.stdout.Bytes, out.stderr.Bytes, nil
		finished = finished && result.Err == nil
		mu.Lock()
		t.Report(b.starts[result.Index].job, result)
		mu.Unlock()
	}
	if !finished && b.id != "" {
		mu.Lock()
		defer mu.Unlock()
		t.Unfinished(j.Name, b.id, false)
	}
	return nil
}
