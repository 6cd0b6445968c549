package schedule

import (
	"context"
	"errors"
	"sync"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A queue is a list of batches that run one after another. Each element holds the jobs of one batch.
type queue [][]hostJob

// groupIntoQueues splits claimed jobs into queues, which can run at the same time.
//
// Each rollout has a queue under its job's name. Hosts may define that job differently in their own files, so the queue
// has one batch for each definition. All the jobs that are not rollouts form one batch, in the queue named "".
func groupIntoQueues(claimed []hostJob) map[string]queue {
	queues := map[string]queue{}
	batchIndex := map[string]int{} // by definition, which includes the job's name
	for _, hj := range claimed {
		var name, definition string
		if hj.job.hasOwnRun() {
			name = hj.job.Name
			definition = hj.job.definition()
		}
		i, known := batchIndex[definition]
		if !known {
			i = len(queues[name])
			batchIndex[definition] = i
			queues[name] = append(queues[name], nil)
		}
		queues[name][i] = append(queues[name][i], hj)
	}
	return queues
}

// runAll runs the claimed jobs and waits for them.
func (s *Scheduler) runAll(ctx context.Context, claimed []hostJob, t Tick) error {
	if err := t.BeforeLogin(ctx, listedHosts(claimed)); err != nil {
		return s.newBatch(claimed).failAll(err)
	}
	t = t.serialized()
	var (
		workers sync.WaitGroup
		mu      sync.Mutex // guards errs
		errs    []error
	)
	for _, batches := range groupIntoQueues(claimed) {
		workers.Go(func() {
			for _, jobs := range batches {
				err := s.newBatch(jobs).run(ctx, t)
				mu.Lock()
				errs = append(errs, err)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}

func listedHosts(jobs []hostJob) (hosts []*roster.Host) {
	for _, hj := range jobs {
		hosts = append(hosts, hj.host)
	}
	return hosts
}

// serialized returns a copy of t whose Report and Unfinished share a lock, so that several queues can call them.
func (t Tick) serialized() Tick {
	var mu sync.Mutex
	locked := t
	locked.Report = func(j *Job, result fleet.Result) {
		mu.Lock()
		defer mu.Unlock()
		t.Report(j, result)
	}
	locked.Unfinished = func(job, run string, killed bool) {
		mu.Lock()
		defer mu.Unlock()
		t.Unfinished(job, run, killed)
	}
	return locked
}
