package schedule

import (
	"github.com/cloudroster/roster/internal/store/record"
)

// An underway is the record of a rollout that has not ended.
// Nobody watches cron, so if the process is killed, the next tick finds this and says so.
type underway struct {
	record.Header
	Job    string `json:"job"`
	Run    string `json:"run"`
	Runner string `json:"runner"`
}

// FormatVersion implements record.Record.
func (*underway) FormatVersion() int { return 1 }

func (b *batch) begun() {
	if err := b.store.JobsInProgress(b.id).Write(&underway{Job: b.starts[0].job.Name, Run: b.id, Runner: b.runner.ID}); err != nil {
		b.passOver(err)
	}
}

func (b *batch) ended() {
	if b.id != "" {
		_, _ = b.store.JobsInProgress(b.id).Remove() // if it stays, the rollout is only reported once too often
	}
}

func (s *Scheduler) reportKilled(t Tick) {
	for _, slot := range s.store.AllJobsInProgress() {
		var u underway
		if found, _ := slot.Read(&u); !found || s.store.RunnerIsAlive(u.Runner) {
			continue
		}
		// Of several ticks at once, the one that removes the record reports it.
		if removed, _ := slot.Remove(); removed {
			t.Unfinished(u.Job, u.Run, true)
		}
	}
}
