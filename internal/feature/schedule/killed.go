package schedule

import (
	"os"

	"github.com/cloudroster/roster/internal/store/state"
)

// An underway is the record of a rollout that has not ended. Nobody watches cron, so if the process is killed, the next tick finds this and says so.
type underway struct {
	state.Header
	Job    string `json:"job"`
	Run    string `json:"run"`
	Runner string `json:"runner"`
}

// FormatVersion implements state.Record.
func (*underway) FormatVersion() int { return 1 }

func (b *batch) underwayPath() string { return b.path("underway", b.id+".json") }

func (b *batch) begun() {
	if err := state.Write(b.underwayPath(), &underway{Job: b.starts[0].job.Name, Run: b.id, Runner: b.runner}); err != nil {
		b.passOver(err)
	}
}

func (b *batch) ended() {
	if b.id != "" {
		_ = state.Remove(b.underwayPath()) // if it stays, the rollout is only reported once too often
	}
}

func (s *Scheduler) reportKilled(t Tick) {
	entries, _ := os.ReadDir(s.path("underway")) // as a rule there is no such folder
	for _, entry := range entries {
		var u underway
		path := s.path("underway", entry.Name())
		// Of several ticks at once, the one that removes the record reports it.
		if found, _ := state.Read(path, &u); found && !s.alive(u.Runner) && os.Remove(path) == nil {
			t.Unfinished(u.Job, u.Run, true)
		}
	}
}
