package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A batch is a set of claimed jobs that share one run of the engine. It holds either the hosts of one rollout, or all
// the jobs that are not rollouts. In the second case, a host appears in the run once for each of its jobs.
type batch struct {
	scheduler *Scheduler
	// jobs has the same order as the hosts of the run.
	jobs []hostJob
	// began is the time from which a splay of a minute or less is measured.
	// It is zero for a job that is run by name, which is not delayed.
	began time.Time
	// runID is set once the run has a journal.
	runID string
}

func (s *Scheduler) newBatch(jobs []hostJob) *batch {
	return &batch{scheduler: s, jobs: jobs}
}

// firstJob returns the job of the first host. All the jobs of a batch have the same rollout settings.
func (b *batch) firstJob() *Job { return b.jobs[0].job }

// run runs the batch and reports its results to t. The argument allHosts holds every host that has any job.
func (b *batch) run(ctx context.Context, allHosts []*roster.Host, t Tick) error {
	if t.Only == "" {
		b.startSplay()
	}
	j := b.firstJob()
	hosts := hostsOf(b.jobs)
	outputs := make([]*output, len(b.jobs))
	execution := fleet.Execution{Output: func(i int) (fleet.Output, error) {
		outputs[i] = newOutput()
		return fleet.Output{Stdout: &outputs[i].stdout, Stderr: &outputs[i].stderr}, nil
	}}
	var runSpec spec.Spec // stays empty for jobs that are not rollouts, so that their run has no journal
	if j.isRollout() {
		runSpec = j.runSpec(t.Access)
		runSpec.Target = cmp.Or(j.Target, target.Brief(roster.Names(hosts)))
		runSpec.Dir = b.scheduler.Config.Dir
	}
	prepared := &fleet.Prepared{Spec: &runSpec}
	if j.Spec.Rollout.InWaves() {
		prepared.Needs.OutOfServiceElsewhere = b.countOutOfServiceElsewhere(allHosts)
	}
	defer b.clearInProgress()
	b.setWork(prepared)
	b.recordProgress(&execution)

	allOK := true
	for result, err := range b.scheduler.Fleet.Execute(ctx, hosts, prepared, execution) {
		if err != nil {
			if j.isRollout() {
				err = fmt.Errorf("job %s: %w", j.Name, err)
			}
			return b.failAll(err)
		}
		out := outputs[result.Index]
		outputs[result.Index] = nil // free each host's output once it is reported
		out.hideSecrets(result)
		result.Stdout = out.stdout.Bytes
		result.Stderr = out.stderr.Bytes
		if result.Err != nil {
			allOK = false
		}
		t.Report(b.jobs[result.Index].job, result)
	}
	if !allOK && b.runID != "" {
		t.Unfinished(j.Name, b.runID, false)
	}
	return nil
}

// startSplay starts the time that a short splay is measured from. Unless the hosts depend on one another, it also puts
// those with the shortest sleep first, because a host counts toward --parallel while it sleeps.
func (b *batch) startSplay() {
	b.began = time.Now()
	if b.firstJob().Spec.Rollout.HostsDependOnEachOther() {
		return
	}
	slices.SortStableFunc(b.jobs, func(x, y hostJob) int {
		return cmp.Compare(x.job.sleepTime(x.host), y.job.sleepTime(y.host))
	})
}

// countOutOfServiceElsewhere counts the hosts outside the batch that a job of the same name has left drained or down.
func (b *batch) countOutOfServiceElsewhere(allHosts []*roster.Host) (count int) {
	inBatch := map[*roster.Host]bool{}
	for _, hj := range b.jobs {
		inBatch[hj.host] = true
	}
	for _, h := range allHosts {
		if inBatch[h] {
			continue
		}
		for _, j := range b.scheduler.jobs.forHost(h) {
			if j.Name != b.firstJob().Name {
				continue
			}
			if last := b.scheduler.lastResult(h, j); last.Drained || last.Down {
				count++
			}
		}
	}
	return count
}

// setWork sets the Work and the Needs of p to those of the batch's jobs.
func (b *batch) setWork(p *fleet.Prepared) {
	first := b.firstJob()
	if first.hasWork() {
		p.Work = b.work
	}
	p.Needs.SkipBadKeys = true
	p.Needs.OpenFiles += 3
	p.Needs.Admit = b.admit
	// configureSession is never called for a host that is resumed after its work,
	// but the host's later stages still need its sudo and terminal settings.
	p.Needs.HostAs = first.isRollout() && first.usesHostAs()
	for i, hj := range b.jobs {
		if hj.last.Drained && p.Spec.Rollout.Before != "" {
			p.Needs.Drained = append(p.Needs.Drained, i)
		}
		if hj.last.Down {
			p.Needs.Down = append(p.Needs.Down, i)
		}
	}
}

// recordProgress wraps the callbacks of x so that they also save each job's progress and result. x must have an Output.
func (b *batch) recordProgress(x *fleet.Execution) {
	inner := *x
	x.Output = func(i int) (fleet.Output, error) {
		shown, err := inner.Output(i)
		saved := newOutput()
		return fleet.Output{
			Stdout: io.MultiWriter(&saved.stdout, shown.Stdout),
			Stderr: io.MultiWriter(&saved.stderr, shown.Stderr),
			Close: func(result fleet.Result) error {
				err := b.recordResult(b.jobs[i], result, saved)
				if shown.Close != nil {
					err = errors.Join(err, shown.Close(result))
				}
				return err
			},
		}, err
	}
	x.Watch.Recorded = func(id string) {
		b.recordRunID(id)
		if inner.Watch.Recorded != nil {
			inner.Watch.Recorded(id)
		}
	}
	x.Watch.Stage = func(i int, stage string) {
		b.recordStage(b.jobs[i], stage)
		if inner.Watch.Stage != nil {
			inner.Watch.Stage(i, stage)
		}
	}
}

// maxOutput is how many bytes of each stream of a job's output are kept.
const maxOutput = 64 << 10

// An output holds what a job printed on one host.
type output struct{ stdout, stderr capped.Buffer }

func newOutput() *output {
	return &output{
		stdout: capped.Buffer{Limit: maxOutput},
		stderr: capped.Buffer{Limit: maxOutput},
	}
}

// hideSecrets redacts the output. Call it before the output is stored, or is printed where cron will mail it.
func (o *output) hideSecrets(r fleet.Result) {
	o.stdout.Bytes = r.Hide(o.stdout.Bytes, o.stdout.Truncated)
	o.stderr.Bytes = r.Hide(o.stderr.Bytes, o.stderr.Truncated)
}
