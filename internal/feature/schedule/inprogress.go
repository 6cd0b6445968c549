package schedule

import (
	"github.com/cloudroster/roster/internal/store/record"
)

// A rolloutInProgress is stored while a rollout runs. Nobody watches a process that cron starts, so if the process is
// killed, the next tick finds this record and reports the rollout.
type rolloutInProgress struct {
	record.Header
	Job    string `json:"job"`
	Run    string `json:"run"`
	Runner string `json:"runner"`
}

// FormatVersion implements record.Record.
func (*rolloutInProgress) FormatVersion() int { return 1 }

func (b *batch) markInProgress() {
	s := b.scheduler
	rollout := &rolloutInProgress{Job: b.firstJob().Name, Run: b.runID, Runner: s.runner.ID}
	if err := s.store.JobsInProgress(b.runID).Write(rollout); err != nil {
		s.alertSkippedRecord(err)
	}
}

func (b *batch) clearInProgress() {
	if b.runID == "" {
		return
	}
	// If the record cannot be removed, the only harm is that a later tick reports the rollout as killed.
	_, _ = b.scheduler.store.JobsInProgress(b.runID).Remove()
}

// reportKilled calls t.Unfinished for each rollout whose process died before the rollout ended.
func (s *Scheduler) reportKilled(t Tick) {
	for _, slot := range s.store.AllJobsInProgress() {
		var rollout rolloutInProgress
		if found, _ := slot.Read(&rollout); !found || s.store.RunnerIsAlive(rollout.Runner) {
			continue
		}
		// If several ticks run at once, only the one that removes the record reports it.
		if removed, _ := slot.Remove(); removed {
			t.Unfinished(rollout.Job, rollout.Run, true)
		}
	}
}
