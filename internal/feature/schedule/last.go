package schedule

import (
	"os"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A last is the record of the latest run of one job on one host.
type last struct {
	state.Header
	Host roster.Identity `json:"host"`
	// Mark is what the job's commands are marked with, so that a lost run can be found on the host.
	Mark string `json:"mark"`
	outcome

	// replaces are the paths of the records of version 1 that this one takes over from.
	replaces []string
}

// FormatVersion implements state.Record.
func (*last) FormatVersion() int { return 2 }

// A lastV1 knew its host as NAME-INSTANCEID, and so was lost when the host was renamed.
type lastV1 struct {
	state.Header
	Host string `json:"host"`
	outcome

	path, configName string
}

// FormatVersion implements state.Record.
func (*lastV1) FormatVersion() int { return 1 }

type outcome struct {
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	// Postponed is how long splay delayed this start after the schedule fired.
	Postponed time.Duration `json:"postponed_ns,omitempty"`
	// Runner names the lock file that the process which started the job holds while it lives. It is cleared when the result is recorded.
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

// running is the Status of a job whose process is still at work.
const running sshrun.Status = "running"

func (s *Scheduler) lastPath(l *last) string {
	return s.path("results", state.HostKey(l.Host, l.Job)+".json")
}

// readLast returns a job's latest run on a host. Its Started is zero if there was none.
func (s *Scheduler) readLast(h *roster.Host, j *Job) *last {
	none := last{Host: h.Identity(), Mark: state.HostKey(h.Identity(), s.Config.Name, j.Name), outcome: outcome{Job: j.Name}}
	l := none
	if _, err := state.Read(s.lastPath(&none), &l); err != nil {
		s.passOver(err)
		l = none
	}
	for _, old := range s.oldRecords().Of(h) {
		if old.Job != j.Name {
			continue
		}
		l.replaces = append(l.replaces, old.path)
		if old.Started.After(l.Started) {
			l.outcome, l.Mark = old.outcome, state.Key(old.configName, old.Host, old.Job)
		}
	}
	switch {
	case l.Runner == "":
	case s.alive(l.Runner):
		l.Status = running
	default:
		l.Status, l.Error = sshrun.Lost, "roster ended before the job did"
	}
	return &l
}

// restarted returns the record of a new run that follows l.
func (l last) restarted(started time.Time, postponed time.Duration) *last {
	l.outcome = outcome{
		Job: l.Job, Started: started, Postponed: postponed,
		Lingering: l.Lingering || l.Status == sshrun.Lost, Drained: l.Drained, Down: l.Down,
	}
	return &l
}

func (s *Scheduler) writeLast(l *last) error {
	if err := state.Write(s.lastPath(l), l); err != nil {
		return err
	}
	return state.Remove(l.replaces...)
}

// readOldRecords reads every record of version 1. Their file names are hashes of
// the hosts' names at the time, so only their content shows whose they are.
func (s *Scheduler) readOldRecords() *state.OldKeys[*lastV1] {
	records := new(state.OldKeys[*lastV1])
	for _, name := range state.Names(s.Config.Name) {
		entries, _ := os.ReadDir(s.pathAs(name, "last")) // as a rule there is no such folder
		for _, entry := range entries {
			if !strings.HasSuffix(entry.Name(), ".json") {
				continue
			}
			old := &lastV1{path: s.pathAs(name, "last", entry.Name()), configName: name}
			if _, err := state.Read(old.path, old); err != nil {
				s.passOver(err)
				continue
			}
			records.Add(old.Host, old)
		}
	}
	return records
}

func (s *Scheduler) passOver(err error) { s.alert(err.Error() + "; going on without that record") }
