package schedule

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudroster/roster/internal/state"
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

func (s *Scheduler) path(parts ...string) string {
	return filepath.Join(append([]string{s.StateDir, "schedule", state.Key(s.Config.Name)}, parts...)...)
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
