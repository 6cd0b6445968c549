package schedule

import (
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Resume makes the resumed run of a scheduled job record its results as that job's.
// The work comes from the spec in the journal, so the job may have been edited or removed since.
func (s *Scheduler) Resume(p *fleet.Prepared) {
	j := &Job{Definition: job.Definition{Name: p.Spec.Work.Job, Spec: *p.Spec}}
	p.Start = func(ctx context.Context, hosts []*roster.Host, x *fleet.Execution) (func(), error) {
		// Until its old process counts as dead, the job counts as running.
		if err := s.Fleet.EndOldProcess(x.Resume); err != nil {
			return nil, err
		}
		b, end, err := s.claimForResume(ctx, j, x.Resume.ID, hosts)
		if err != nil {
			return nil, err
		}
		b.addNeeds(p)
		b.recordProgress(x, func(int, *output) {}) // the caller shows the output as it arrives
		return end, nil
	}
}

// InputOf returns the values of env and vars that the job of a run has now on its hosts. They are not stored with the run.
// It returns none unless all the hosts have that job with the same values, because they may be each host's own secrets.
func (s *Scheduler) InputOf(work spec.Work, hosts []*roster.Host) (input spec.Input) {
	for i, h := range hosts {
		jobs := s.jobs.forHost(h)
		found := slices.IndexFunc(jobs, func(j *Job) bool { return j.Name == work.Job })
		if found < 0 {
			return spec.Input{}
		}
		own := jobs[found].Input
		if i > 0 && (!slices.Equal(own.Env, input.Env) || !slices.Equal(own.Vars, input.Vars)) {
			return spec.Input{}
		}
		input = own
	}
	return input
}

// claimForResume claims a job on hosts, in order to resume its run. Call end after the run.
func (s *Scheduler) claimForResume(
	ctx context.Context, j *Job, runID string, hosts []*roster.Host,
) (b *batch, end func(), err error) {
	earlier := make([]hostJob, len(hosts))
	claimed := make([]hostJob, len(hosts))
	err = s.withClocks(ctx, func(*jobClocks) error {
		if err := s.readClaims(); err != nil {
			return err
		}
		for i, h := range hosts {
			earlier[i] = hostJob{host: h, job: j}
		}
		if err := s.readLastResults(earlier); err != nil {
			return err
		}
		for i, h := range hosts {
			last := earlier[i].last
			switch {
			case last.Status == statusRunning:
				return fmt.Errorf("job %s is running", j.Name)
			case last.Run != runID:
				return fmt.Errorf("job %s has started again on %s since this run, so this run cannot be resumed",
					j.Name, h.Name)
			}
			// Keep the original start time, so that all the job's hosts still become due together.
			claimed[i] = hostJob{host: h, job: j, last: restarted(*last, last.Started, last.Postponed)}
			claimed[i].last.Run = runID
		}
		_, err := s.recordStarts(ctx, claimed)
		return err
	})
	if err != nil {
		s.releaseLock()
		return nil, nil, err
	}
	b = s.newBatch(claimed)
	end = func() {
		defer s.releaseLock()
		if b.runID == "" { // the run could not begin, so put the earlier results back
			s.saveProgress(earlier)
		}
	}
	return b, end, nil
}
