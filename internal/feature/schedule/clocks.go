package schedule

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// clocks tell whether any job may be due without knowing the hosts, and so without a cloud call.
type clocks struct {
	record.Header
	Jobs map[string]clock `json:"jobs"`
}

// FormatVersion implements record.Record.
func (*clocks) FormatVersion() int { return 1 }

type clock struct {
	// Seen is when the job was first seen. Starts before it belong to an earlier job of that name.
	Seen time.Time `json:"seen"`
	// Since is the oldest last start among the job's hosts. Hosts that have not run it count from here.
	Since time.Time `json:"since"`
	// Displaced is an earlier value of Since that was too far in the future.
	// It is kept in case it was right and this machine's clock was wrong.
	Displaced time.Time `json:"displaced,omitzero"`
	// Timing is the schedule that the job had when a tick last saw it.
	Timing string `json:"timing,omitempty"`
}

func (c *clocks) start(id string, now time.Time) {
	c.Jobs[id] = clock{Seen: now.UTC(), Since: now.UTC()}
}

func (s *Scheduler) readClocks() *clocks {
	c := new(clocks)
	if _, err := s.store.Clocks().Read(c); err != nil {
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
	lock, err := s.store.LockSchedule(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	c := s.readClocks()
	before := maps.Clone(c.Jobs)
	if err := change(c); err != nil || maps.Equal(before, c.Jobs) {
		return err
	}
	return s.store.Clocks().Write(c)
}

// current returns a job's clock as it should be now. That of a new job starts, and so does that of a rollout whose
// schedule has been edited: moving patch night from Sunday to Tuesday must not start it at once, because a Tuesday has
// passed since.
func (c *clocks) current(j *Job, now time.Time) clock {
	k := c.Jobs[j.id()]
	timing := strings.Join([]string{j.Cron, j.Every, j.Timezone}, "|")
	if k.Seen.IsZero() || j.isRollout() && k.Timing != "" && k.Timing != timing {
		k = clock{Seen: now.UTC(), Since: now.UTC()}
	}
	k.Timing = timing
	return k.corrected(j, now)
}

// impossible reports whether t is so far ahead that this machine's clock must have been wrong when it was
// recorded. A time that is a little ahead stands, so that a clock which is set back runs no job twice.
func (j *Job) impossible(t, now time.Time) bool { return t.After(j.next(j.next(now))) }

// corrected moves an impossible clock back to the last tick. The job then runs when its schedule next fires.
// It may be the present time that is wrong, as just after a boot, so the old value returns once it is in the past.
func (k clock) corrected(j *Job, now time.Time) clock {
	if !k.Displaced.IsZero() && k.Displaced.After(k.Since) && !k.Displaced.After(now) {
		k.Since = k.Displaced
		k.Displaced = time.Time{}
	}
	lastTick := now.UTC().Add(-time.Minute)
	if j.impossible(k.Seen, now) {
		k.Seen = lastTick
	}
	if j.impossible(k.Since, now) {
		k.Since, k.Displaced = lastTick, k.Since
	}
	return k
}

// since returns the time from which a job's next firing on a host counts. The delay of the last
// start is taken off, so that splay does not add up from run to run.
func (k clock) since(j *Job, l *store.JobResult, now time.Time) time.Time {
	if l.Started.Before(k.Seen) || j.impossible(l.Started, now) {
		return k.Since
	}
	return l.Started.Add(-l.Postponed)
}

// due returns when a job is next to start on a host.
func (k clock) due(j *Job, h *roster.Host, l *store.JobResult, now time.Time) time.Time {
	return j.next(k.since(j, l, now)).Add(j.postponement(h))
}

// next returns when a job is next to start on a host.
// No tick looks at the job before its own clock is due, so a host that was stopped at the last firing waits for that.
func (c *clocks) next(j *Job, h *roster.Host, l *store.JobResult, now time.Time) time.Time {
	k := c.current(j, now)
	if due := k.due(j, h, l, now); due.After(j.next(k.Since)) {
		return due
	}
	return j.next(k.Since)
}
