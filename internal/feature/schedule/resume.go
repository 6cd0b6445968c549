package schedule

import (
	"context"
	"fmt"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Kind returns the [fleet.Kind] that resumes the rollout of a job.
// It rebuilds the job from the spec in the journal, so the job may have been edited or removed since.
func Kind(o Options) fleet.Kind {
	return func(f *fleet.Fleet, p *fleet.Prepared) error {
		o.Fleet = f
		s, err := Open(o)
		if err != nil {
			return err
		}
		j := &Job{Name: p.Spec.Work.Job, Spec: *p.Spec}
		p.Start = func(ctx context.Context, hosts []*roster.Host, x *fleet.Execution) (func(), error) {
			b, end, err := s.claimForResume(ctx, j, x.Resume.ID, hosts)
			if err != nil {
				return nil, err
			}
			b.setWork(p)
			b.recordProgress(x)
			return end, nil
		}
		return nil
	}
}

// claimForResume claims a job on hosts, in order to resume its rollout. Call end after the run.
func (s *Scheduler) claimForResume(
	ctx context.Context, j *Job, runID string, hosts []*roster.Host,
) (b *batch, end func(), err error) {
	earlier := make([]hostJob, len(hosts))
	claimed := make([]hostJob, len(hosts))
	err = s.withClocks(ctx, func(*jobClocks) error {
		for i, h := range hosts {
			earlier[i] = hostJob{host: h, job: j, last: s.lastResult(h, j)}
			if err := s.checkResumable(earlier[i], runID); err != nil {
				return err
			}
		}
		for i, hj := range earlier {
			// Keep the original start time, so that all the job's hosts still become due together.
			hj.last = restarted(*hj.last, hj.last.Started, hj.last.Postponed)
			hj.last.Run = runID
			if err := s.recordStart(ctx, hj.last); err != nil {
				return err
			}
			claimed[i] = hj
		}
		return nil
	})
	if err != nil {
		s.releaseLocks()
		return nil, nil, err
	}
	b = s.newBatch(claimed)
	end = func() {
		defer s.releaseLocks()
		b.clearInProgress()
		if b.runID == "" { // the run could not begin, so put the earlier results back
			for _, hj := range earlier {
				s.saveProgress(hj)
			}
		}
	}
	return b, end, nil
}

// checkResumable returns an error if the job is running, or if its latest run on the host is not the one to resume.
func (s *Scheduler) checkResumable(hj hostJob, runID string) error {
	ok, err := s.mayStart(hj.job, hj.last)
	switch {
	case err != nil:
		return err
	case !ok:
		return fmt.Errorf("job %s is running", hj.job.Name)
	case hj.last.Run != runID:
		return fmt.Errorf("job %s has run on %s since then", hj.job.Name, hj.host.Name)
	}
	return nil
}
