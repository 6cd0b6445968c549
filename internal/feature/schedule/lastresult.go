package schedule

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// readLastResults sets last in each of the jobs. Its Started is zero if the job has never run on the host.
// Call readClaims first.
func (s *Scheduler) readLastResults(lists ...[]hostJob) error {
	var reads errgroup.Group
	reads.SetLimit(s.store.Parallel())
	for _, jobs := range lists {
		for i := range jobs {
			reads.Go(func() (err error) {
				jobs[i].last, err = s.lastResult(jobs[i].host, jobs[i].job)
				return err
			})
		}
	}
	return reads.Wait()
}

func (s *Scheduler) lastResult(h *roster.Host, j *Job) (*store.JobResult, error) {
	last, err := s.store.JobResult(h, j.Name, s.alertSkippedRecord)
	if err != nil || last.Status != "" || last.Started.IsZero() { // the job has finished, or has never run
		return last, err
	}
	if s.started[startedJob{host: h.Identity(), job: j.Name}] {
		last.Status = statusRunning
	} else {
		last.Status = sshrun.Lost
		last.Error = "roster ended before the job did"
	}
	return last, nil
}

// restarted returns the record of a new run that follows last.
// It keeps only what still describes the host: whether an earlier command may be running there.
func restarted(last store.JobResult, started time.Time, postponed time.Duration) *store.JobResult {
	last.JobOutcome = store.JobOutcome{
		Job:          last.Job,
		Started:      started,
		Postponed:    postponed,
		MayBeRunning: last.MayBeRunning || last.Status == sshrun.Lost,
	}
	return &last
}

func (s *Scheduler) alertSkippedRecord(err error) {
	s.alert(err.Error() + "; continuing without that record")
}
