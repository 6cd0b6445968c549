package store

import (
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A JobResult is the record of the latest run of one scheduled job on one host.
type JobResult struct {
	record.Header
	Host roster.Identity `json:"host"`
	// Mark is what the job's commands are marked with, so that a lost run can be found on the host.
	Mark string `json:"mark"`
	JobOutcome

	// replaces are the records of version 1 that this one takes over from.
	replaces []Slot
}

// FormatVersion implements record.Record.
func (*JobResult) FormatVersion() int { return 2 }

// A JobOutcome is how a scheduled job went on one host.
type JobOutcome struct {
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	// Postponed is how long splay delayed this start after the schedule fired.
	Postponed time.Duration `json:"postponed_ns,omitempty"`
	// Runner names the lock file that the process which started the job holds while it lives.
	// It is cleared when the result is recorded.
	Runner string `json:"runner,omitempty"`

	Status    sshrun.Status `json:"status,omitempty"`
	Exit      *int          `json:"exit,omitempty"`
	Error     string        `json:"error,omitempty"`
	Seconds   float64       `json:"seconds,omitempty"`
	Stdout    []byte        `json:"stdout,omitempty"`
	Stderr    []byte        `json:"stderr,omitempty"`
	Truncated bool          `json:"truncated,omitempty"`
	Notes     []string      `json:"notes,omitempty"`
	// Lingering is set while an earlier command may still be running on the host.
	Lingering bool `json:"lingering,omitempty"`

	// Run is the id of the rollout's journal, and Stage the one that did not pass.
	Run   string `json:"run,omitempty"`
	Stage string `json:"stage,omitempty"`
	// Drained is set from the start of the before hook until the after hook has passed, in this run or a later one.
	Drained bool `json:"drained,omitempty"`
	// Down is set from the start of a reboot until the host is seen again.
	Down bool `json:"down,omitempty"`
}

// JobResult returns a job's latest run on a host. Its Started is zero if there was none.
// A record that cannot be read is given to skip, and counts as none.
func (s *Store) JobResult(h *roster.Host, job string, skip func(error)) *JobResult {
	none := JobResult{
		Host:       h.Identity(),
		Mark:       record.HostKey(h.Identity(), s.fleet.Name, job),
		JobOutcome: JobOutcome{Job: job},
	}
	result := none
	if _, err := s.jobResultOf(none.Host, job).Read(&result); err != nil {
		skip(err)
		result = none
	}
	s.oldResults().mergeInto(&result, h, skip)
	return &result
}

// SaveJobResult stores a result, and removes any older records that it replaces.
func (s *Store) SaveJobResult(r *JobResult) error {
	if err := s.jobResultOf(r.Host, r.Job).Write(r); err != nil {
		return err
	}
	return removeAll(r.replaces)
}
