package journal

// A LastRunStore records which run is the caller's last.
type LastRunStore interface {
	// Get returns an error that wraps ErrNoRun if no last run is recorded.
	Get() (LastRun, error)
	// Set records the last run. A rollout also becomes the latest rollout.
	Set(id string, isRollout bool) error
	// All returns the ids that are recorded for every caller.
	All() ([]string, error)
	// Forget tries to remove the record.
	Forget()
}

// A LastRun is the run that began or ended most recently.
type LastRun struct {
	// ID is "" for a run by an earlier release that kept no journal. Groups then holds its "failed" and "lost" hosts.
	ID     string
	Groups map[string]Group
	// Rollout is the id of the latest rollout, which may be an earlier run, or "".
	Rollout string
}

func (s Runs) setLast(run Summary) error {
	if s.KeepLast {
		return nil
	}
	return s.Last.Set(run.ID, run.Rollout)
}

// ForgetLast is called when a new run cannot be recorded, so that "last" and
// @failed do not silently mean the run before it.
func (s Runs) ForgetLast() {
	if !s.KeepLast {
		s.Last.Forget()
	}
}
