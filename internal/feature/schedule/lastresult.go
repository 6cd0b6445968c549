package schedule

import (
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// statusRunning is the status of a job that has no result yet, and whose roster process is still alive.
const statusRunning sshrun.Status = "running"

// lastResult returns a job's latest run on a host. Its Started is zero if the job has never run there.
func (s *Scheduler) lastResult(h *roster.Host, j *Job) *store.JobResult {
	last := s.store.JobResult(h, j.Name, s.alertSkippedRecord)
	if last.Runner == "" { // the job has finished, or has never run
		return last
	}
	if s.store.RunnerIsAlive(last.Runner) {
		last.Status = statusRunning
	} else {
		last.Status = sshrun.Lost
		last.Error = "roster ended before the job did"
	}
	return last
}

// restarted returns the record of a new run that follows last.
// It keeps only what still describes the host: whether it is drained, down, or possibly running an earlier command.
func restarted(last store.JobResult, started time.Time, postponed time.Duration) *store.JobResult {
	last.JobOutcome = store.JobOutcome{
		Job:          last.Job,
		Started:      started,
		Postponed:    postponed,
		MayBeRunning: last.MayBeRunning || last.Status == sshrun.Lost,
		Drained:      last.Drained,
		Down:         last.Down,
	}
	return &last
}

func (s *Scheduler) alertSkippedRecord(err error) {
	s.alert(err.Error() + "; continuing without that record")
}
