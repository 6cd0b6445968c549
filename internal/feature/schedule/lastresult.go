package schedule

import (
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// lastResult returns a job's latest run on a host. Its Started is zero if the job has never run there.
// Call readClaims first.
func (s *Scheduler) lastResult(h *roster.Host, j *Job) *store.JobResult {
	last := s.store.JobResult(h, j.Name, s.alertSkippedRecord)
	if last.Status != "" || last.Started.IsZero() { // the job has finished, or has never run
		return last
	}
	if s.started[startedJob{host: h.Identity(), job: j.Name}] {
		last.Status = statusRunning
	} else {
		last.Status = sshrun.Lost
		last.Error = "roster ended before the job did"
	}
	return last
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
