package schedule

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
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

func (s *Scheduler) path(parts ...string) string { return s.pathAs(s.Config.Name, parts...) }

// pathAs is path for any of the config's state.Names.
func (s *Scheduler) pathAs(configName string, parts ...string) string {
	return filepath.Join(append([]string{s.StateDir, "schedule", state.Key(configName)}, parts...)...)
}

// alive reports whether a process still holds its lock. One lock covers all of its jobs.
func (s *Scheduler) alive(runner string) bool {
	return slices.ContainsFunc(state.Names(s.Config.Name), func(name string) bool {
		lock := flock.New(s.pathAs(name, "runners", filepath.Base(runner)), flock.SetFlag(os.O_RDONLY))
		defer lock.Close()
		free, err := lock.TryRLock()
		return err == nil && !free
	})
}

// readClocks merges the clocks from under all of the config's names. It also returns the files that had any.
func (s *Scheduler) readClocks() (all *clocks, paths []string) {
	all = &clocks{Jobs: map[string]clock{}}
	for _, name := range state.Names(s.Config.Name) {
		var c clocks
		path := s.pathAs(name, "clocks.json")
		if _, err := state.Read(path, &c); err != nil {
			s.alert(err.Error() + "; every job counts from now")
			continue
		}
		for id, k := range c.Jobs {
			if other, ok := all.Jobs[id]; !ok || k.Since.After(other.Since) {
				all.Jobs[id] = k
			}
		}
		if c.Jobs != nil {
			paths = append(paths, path)
		}
	}
	return all, paths
}

// withClocks runs change under the lock that orders all starts, and saves the clocks if they moved.
func (s *Scheduler) withClocks(ctx context.Context, change func(*clocks) error) error {
	unlock, err := state.Lock(ctx, s.path("lock"))
	if err != nil {
		return err
	}
	defer unlock()
	c, paths := s.readClocks()
	before, own := maps.Clone(c.Jobs), s.path("clocks.json")
	if err := change(c); err != nil || maps.Equal(before, c.Jobs) {
		return err
	}
	if err := state.Write(own, c); err != nil {
		return err
	}
	return state.Remove(slices.DeleteFunc(paths, func(path string) bool { return path == own })...)
}

// impossible reports whether t is so far ahead that this machine's clock must have been wrong when it was
// recorded. A time that is a little ahead stands, so that a clock which is set back runs no job twice.
func (j *Job) impossible(t, now time.Time) bool { return t.After(j.next(j.next(now))) }

// corrected moves an impossible clock back to the last tick. The job then runs when its schedule next fires.
func (k clock) corrected(j *Job, now time.Time) clock {
	lastTick := now.UTC().Add(-time.Minute)
	if j.impossible(k.Seen, now) {
		k.Seen = lastTick
	}
	if j.impossible(k.Since, now) {
		k.Since = lastTick
	}
	return k
}

// since returns the time from which a job's next run on a host counts.
func (k clock) since(j *Job, l *last, now time.Time) time.Time {
	if l.Started.Before(k.Seen) || j.impossible(l.Started, now) {
		return k.Since
	}
	return l.Started
}

// next returns when a job is next due on the host of its last run.
func (c *clocks) next(j *Job, l *last, now time.Time) time.Time {
	k, seen := c.Jobs[j.id()]
	if !seen {
		return j.next(now.UTC())
	}
	return j.next(k.corrected(j, now).since(j, l, now))
}
