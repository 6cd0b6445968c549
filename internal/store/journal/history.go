package journal

import (
	"time"

	"github.com/cloudroster/roster/sshrun"
)

// A StageRun is one try at one stage on one host.
type StageRun struct {
	// Attempt counts from 1. It grows with each retry of the work.
	Attempt int       `json:"attempt"`
	Stage   Stage     `json:"stage"`
	Began   time.Time `json:"began,omitzero"`
	Seconds float64   `json:"seconds"`
	// Status is "" if roster ended first, or if the stage is still running.
	Status    sshrun.Status `json:"status,omitempty"`
	Error     string        `json:"error,omitempty"`
	ResumedBy string        `json:"resumed_by,omitempty"`
}

// addToHistory updates a host's history with its next entry.
func addToHistory(history []StageRun, previous, e Entry) []StageRun {
	inStage := e.Stage != "" && !e.Passed && e.Result == nil
	sameTry := previous.Stage == e.Stage && previous.Attempt == e.Attempt && previous.Lock == e.Lock &&
		!previous.Passed && previous.Result == nil
	if inStage && !sameTry {
		return append(history, StageRun{Attempt: e.Attempt + 1, Stage: e.Stage, Began: e.Time, ResumedBy: e.ResumedBy})
	}
	if inStage || !sameTry || len(history) == 0 {
		return history
	}
	current := &history[len(history)-1]
	current.Seconds = float64(e.Time.Sub(current.Began).Milliseconds()) / 1000
	current.Status = sshrun.OK
	if !e.Passed {
		current.Status = e.Result.Status
		current.Error = e.Result.Error
	}
	return history
}
