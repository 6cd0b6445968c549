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

// run runs the batch and reports its results to t.
func (b *batch) run(ctx context.Context, t Tick) error {
	if t.Only == "" {
		b.startSplay()
	}
	j := b.firstJob()
	hosts := hostsOf(b.jobs)
	prepared, err := b.prepare(hosts, t)
	if err != nil {
		b.scheduler.Fleet.NotifyNotStarted(ctx, new(j.runSpec(t.Access)), err)
		return b.failAll(fmt.Errorf("job %s: %w", j.Name, err))
	}
	execution := fleet.Execution{Output: func(i int) (fleet.Output, error) {
		if dir := b.jobs[i].job.Spec.OutDir; dir != "" {
			return t.SaveOutput(dir, hosts[i])
		}
		return fleet.Output{}, nil
	}}
	outputs := make([]*output, len(b.jobs))
	b.recordProgress(&execution, func(i int, out *output) { outputs[i] = out })

	allOK := true
	hasBegun := false
	for result, err := range b.scheduler.Fleet.Execute(ctx, hosts, prepared, execution) {
		if err != nil {
			if j.hasOwnRun() {
				err = fmt.Errorf("job %s: %w", j.Name, err)
			}
			if hasBegun { // the run has failed its final check, and each host's result is recorded
				return err
			}
			return b.failAll(err)
		}
		hasBegun = true
		out := outputs[result.Index]
		outputs[result.Index] = nil // free each host's output once it is reported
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

// prepare returns the batch's run.
func (b *batch) prepare(hosts []*roster.Host, t Tick) (*fleet.Prepared, error) {
	s := b.scheduler
	j := b.firstJob()
	if !j.hasOwnRun() {
		p := &fleet.Prepared{Spec: new(spec.Spec), Work: b.sharedWork()} // with an empty spec, it has no journal
		p.Needs.OpenFiles = 3
		b.addNeeds(p)
		return p, nil
	}
	runSpec := j.runSpec(t.Access)
	if j.Folder != "" {
		runSpec.Target = target.Brief(roster.Names(hosts))
	}
	now := s.now()
	if fired := b.jobs[0].fired; !fired.IsZero() {
		wait := j.startWithin
		if j.disrupts() {
			wait = fired.Add(wait).Sub(now)
		}
		if wait < 0 { // it has waited for an earlier rollout of the same job
			return nil, missedError(b.jobs[0])
		}
		runSpec.Rollout.LockWait = spec.Duration(wait.Round(time.Second).String())
	}
	p, err := s.Fleet.Prepare(&runSpec, j.Input)
	if err != nil {
		return nil, err
	}
	values, _ := runSpec.Access.Options.Values() // checked when the job and the flags were read
	if j.splay > 0 && !runSpec.Rollout.HostsDependOnEachOther() {
		p.FinalCheck = nil // it judges all of a job's hosts, and this run may have only some of them
	}
	p.Began = time.Now().In(j.zone())
	p.Needs.Timeout = j.timeout
	p.Needs.Parallel = values.Parallel
	b.addNeeds(p)
	return p, nil
}

// addNeeds adds what every run of scheduled jobs needs.
func (b *batch) addNeeds(p *fleet.Prepared) {
	p.Needs.SkipBadKeys = true
	p.Needs.Admit = b.admit
	p.Needs.JobLock = b.scheduler.lock
	p.Needs.Job = func(i int) (name, mark string) { return b.jobs[i].job.Name, b.jobs[i].mark() }
}

// recordProgress wraps the callbacks of x so that they also save each job's run and result. x must have an Output.
// recorded is called with what each host printed, after its secrets have been hidden.
func (b *batch) recordProgress(x *fleet.Execution, recorded func(index int, out *output)) {
	inner := *x
	x.Output = func(i int) (fleet.Output, error) {
		shown, err := inner.Output(i)
		saved := newOutput()
		return fleet.Output{
			HasWork: shown.HasWork,
			Stdout:  io.MultiWriter(&saved.stdout, cmp.Or(shown.Stdout, io.Discard)),
			Stderr:  io.MultiWriter(&saved.stderr, cmp.Or(shown.Stderr, io.Discard)),
			Close: func(result fleet.Result) error {
				err := b.recordResult(b.jobs[i], result, saved)
				recorded(i, saved)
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
