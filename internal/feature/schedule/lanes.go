package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// runAll does the plain jobs in one run, in which a host appears once for each of
// its jobs, and each rollout in a run of its own.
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

// inLanes groups starts into batches.
// A lane is a list of batches that run one after another, and lanes run at the same time.
// Each job name with a rollout has a lane, with a batch for each way in which it is defined.
// All other jobs are one batch in the lane "".
func inLanes(starts []start) map[string][][]start {
	lanes := map[string][][]start{}
	place := map[string]int{}
	for _, start := range starts {
		var name, definition string
		if start.job.isRollout() {
			name = start.job.Name
			definition = start.job.definition()
		}
		if _, known := place[definition]; !known {
			place[definition] = len(lanes[name])
			lanes[name] = append(lanes[name], nil)
		}
		batch := &lanes[name][place[definition]]
		*batch = append(*batch, start)
	}
	return lanes
}

// outElsewhere counts the drained or down hosts, among all, that have a job of the
// batch's name and are not in the batch.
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

// run runs the batch, and calls the tick's Report and Unfinished with mu held.
// The argument all holds every host that has any job.
func (b *batch) run(ctx context.Context, all []*roster.Host, t Tick, mu *sync.Mutex) error {
	if t.Only == "" {
		b.fired = time.Now()
		if !b.starts[0].job.Spec.Rollout.Coupled() { // the shortest wait first, since a host that waits counts toward --parallel
			slices.SortStableFunc(b.starts, func(x, y start) int { return cmp.Compare(x.job.wait(x.host), y.job.wait(y.host)) })
		}
	}
	j := b.starts[0].job
	hosts := hostsOf(b.starts)
	outputs := make([]*output, len(b.starts))
	execution := fleet.Execution{Output: func(i int) (fleet.Output, error) {
		outputs[i] = newOutput()
		return fleet.Output{Stdout: &outputs[i].stdout, Stderr: &outputs[i].stderr}, nil
	}}
	var run spec.Spec // plain jobs share a run that has no rollout and no journal
	if j.isRollout() {
		run = j.runSpec(t.Access)
		run.Target = cmp.Or(j.Target, target.Brief(roster.Names(hosts)))
		run.Dir = b.Config.Dir
	}
	prepared := &fleet.Prepared{Spec: &run}
	if j.Spec.Rollout.InWaves() {
		prepared.Needs.OutOfServiceElsewhere = b.outElsewhere(all)
	}
	defer b.ended()
	b.bind(prepared, &execution)
	finished := true
	for result, err := range b.Fleet.Execute(ctx, hosts, prepared, execution) {
		if err != nil && j.isRollout() {
			err = fmt.Errorf("job %s: %w", j.Name, err)
		}
		if err != nil {
			return b.failAll(err)
		}
		out := outputs[result.Index]
		outputs[result.Index] = nil
		out.hideSecrets(result)
		result.Stdout = out.stdout.Bytes
		result.Stderr = out.stderr.Bytes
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
