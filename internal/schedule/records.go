package schedule

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

const lockRetry = 5 * time.Millisecond

// clocks tell whether any job may be due without knowing the hosts, and so without a cloud call.
type clocks struct {
	state.Header
	Jobs map[string]clock `json:"jobs"`
}

// FormatVersion implements state.Record.
func (*clocks) FormatVersion() int { return 1 }

type clock struct {
	// Seen is when the job was first seen. Starts before it belong to an earlier job of that name.
	Seen time.Time `json:"seen"`
	// Since is the oldest last start among the job's hosts. Hosts that have not run it count from here.
	Since time.Time `json:"since"`
}

func (c *clocks) start(id string, now time.Time) { c.Jobs[id] = clock{now.UTC(), now.UTC()} }

// A last is the latest run of one job on one host.
type last struct {
	state.Header
	Host    string    `json:"host"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	// Runner names the lock of the process that started the job, until there is a result.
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
}

// FormatVersion implements state.Record.
func (*last) FormatVersion() int { return 1 }

// running is the Status of a job whose process is still at work.
const running sshrun.Status = "running"

func (s *Scheduler) path(parts ...string) string {
	return filepath.Join(append([]string{s.StateDir, "schedule", state.Key(s.Config.Name)}, parts...)...)
}

func (s *Scheduler) lastPath(h *roster.Host, j *Job) string {
	return s.path("last", state.Key(h.Key(), j.Name)+".json")
}

// readLast returns a job's latest run on a host. Its Started is zero if there was none.
func (s *Scheduler) readLast(h *roster.Host, j *Job) *last {
	l := new(last)
	if _, err := state.Read(s.lastPath(h, j), l); err != nil {
		s.alert(err.Error() + "; going on without that record")
		return new(last)
	}
	switch {
	case l.Runner == "":
	case s.alive(l.Runner):
		l.Status = running
	default:
		l.Status, l.Error = sshrun.Lost, "roster ended before the job did"
	}
	return l
}

// alive reports whether a process still holds its lock. One lock covers all of its jobs.
func (s *Scheduler) alive(runner string) bool {
	lock := flock.New(s.path("runners", filepath.Base(runner)), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (s *Scheduler) readClocks() *clocks {
	c := new(clocks)
	if _, err := state.Read(s.path("clocks.json"), c); err != nil {
		s.alert(err.Error() + "; every job counts from now")
		c = new(clocks)
	}
	if c.Jobs == nil {
		c.Jobs = map[string]clock{}
	}
	return c
}

// withClocks runs change under the lock that orders all starts, and saves the clocks if they moved.
func (s *Scheduler) withClocks(ctx context.Context, change func(*clocks) error) error {
	unlock, err := state.Lock(ctx, s.path("lock"))
	if err != nil {
		return err
	}
	defer unlock()
	c := s.readClocks()
	before := maps.Clone(c.Jobs)
	if err := change(c); err != nil || maps.Equal(before, c.Jobs) {
		return err
	}
	return state.Write(s.path("clocks.json"), c)
}
