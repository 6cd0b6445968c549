package store

import (
	"errors"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A JobResult is the record of the latest run of one scheduled job on one host.
type JobResult struct {
	record.Header
	Host roster.Identity `json:"host"`
	// Mark labels the job's processes on the host, so that roster can find them again after a lost run.
	Mark string `json:"mark"`
	JobOutcome

	// replaces lists the records in format version 1 that are removed when this record is saved.
	replaces []Slot
}

// FormatVersion implements record.Record.
func (*JobResult) FormatVersion() int { return 2 }

// A JobOutcome describes one run of a scheduled job on one host.
type JobOutcome struct {
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	// Postponed is how long splay delayed this start after the schedule fired.
	Postponed time.Duration `json:"postponed_ns,omitempty"`

	// Status is "" until the run has ended.
	Status    sshrun.Status `json:"status,omitempty"`
	Exit      *int          `json:"exit,omitempty"`
	Error     string        `json:"error,omitempty"`
	Seconds   float64       `json:"seconds,omitempty"`
	Stdout    []byte        `json:"stdout,omitempty"`
	Stderr    []byte        `json:"stderr,omitempty"`
	Truncated bool          `json:"truncated,omitempty"`
	Notes     []string      `json:"notes,omitempty"`
	// MayBeRunning is set while the command of an earlier, lost run may still be running on the host.
	MayBeRunning bool `json:"lingering,omitempty"`

	// Run is the id of the rollout's journal, and Stage is the stage that failed.
	Run   string `json:"run,omitempty"`
	Stage string `json:"stage,omitempty"`
}

// JobResult returns a job's latest run on a host. Its Started is zero if the job has never run there.
// If a record is damaged, JobResult calls skip with the error and ignores the record.
func (s *Store) JobResult(h *roster.Host, job string, skip func(error)) (*JobResult, error) {
	neverRun := JobResult{
		Host:       h.Identity(),
		Mark:       record.HostKey(h.Identity(), s.fleet.Name, job),
		JobOutcome: JobOutcome{Job: job},
	}
	result := neverRun
	switch _, err := s.jobResultSlot(neverRun.Host, job).Read(&result); {
	case errors.Is(err, backend.ErrUnavailable): // without its record, the job could run a second time
		return nil, err
	case err != nil:
		skip(err)
		result = neverRun
	}
	s.resultsV1().mergeInto(&result, h, skip)
	return &result, nil
}

// SaveJobResult stores a result, and removes any older records that it replaces.
func (s *Store) SaveJobResult(r *JobResult) error {
	if err := s.jobResultSlot(r.Host, r.Job).Write(r); err != nil {
		return err
	}
	return removeAll(r.replaces)
}
