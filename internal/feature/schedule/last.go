package schedule

import (
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// running is the Status of a job whose process is still at work.
const running sshrun.Status = "running"

// readLast returns a job's latest run on a host. Its Started is zero if there was none.
func (s *Scheduler) readLast(h *roster.Host, j *Job) *store.JobResult {
	last := s.store.JobResult(h, j.Name, s.passOver)
	switch {
	case last.Runner == "":
	case s.store.RunnerIsAlive(last.Runner):
		last.Status = running
	default:
		last.Status = sshrun.Lost
		last.Error = "roster ended before the job did"
	}
	return last
}

// restarted returns the record of a new run that follows last.
func restarted(last store.JobResult, started time.Time, postponed time.Duration) *store.JobResult {
	last.JobOutcome = store.JobOutcome{
		Job:       last.Job,
		Started:   started,
		Postponed: postponed,
		Lingering: last.Lingering || last.Status == sshrun.Lost,
		Drained:   last.Drained,
		Down:      last.Down,
	}
	return &last
}

func (s *Scheduler) passOver(err error) { s.alert(err.Error() + "; continuing without that record") }
