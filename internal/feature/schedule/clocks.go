package schedule

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
)

// jobClocks is the stored record of every job's clock.
// It lets a tick tell whether any job may be due without listing the hosts, and so without a cloud call.
type jobClocks struct {
	record.Header
	// Jobs holds the clocks by [Job.id].
	Jobs map[string]jobClock `json:"jobs"`

	// version is that of the stored record.
	version string
}

// FormatVersion implements record.Record.
func (*jobClocks) FormatVersion() int { return 1 }

// A jobClock holds the time from which one job's schedule is counted.
type jobClock struct {
	// Seen is when the job was first seen. Any start before then belongs to an earlier job of the same name.
	Seen time.Time `json:"seen"`
	// Since is the oldest of the latest starts on the job's hosts. A host that has never run the job counts from here.
	Since time.Time `json:"since"`
	// FutureSince is an earlier value of Since that was replaced because it was too far in the future.
	// It is kept in case it was right and the system time was wrong.
	FutureSince time.Time `json:"displaced,omitzero"`
	// Timing is the schedule that the job had when a tick last saw it.
	Timing string `json:"timing,omitempty"`
	// Reported is the latest firing that has been checked for hosts that it could not reach.
	Reported time.Time `json:"reported,omitzero"`
	// Site is where the job was first seen. Only a tick there drops the clock, since another checkout may lack the job.
	Site string `json:"site,omitempty"`
}

func newJobClock(now time.Time) jobClock {
	return jobClock{Seen: now.UTC(), Since: now.UTC()}
}

func (s *Scheduler) readClocks() (*jobClocks, error) {
	clocks := new(jobClocks)
	version, err := s.store.Clocks().ReadVersion(clocks)
	if err != nil && version == backend.NoVersion {
		return nil, err
	}
	if err != nil { // the record is damaged
		s.alert(err.Error() + "; every job counts from now")
		clocks = new(jobClocks)
	}
	clocks.version = version
	if clocks.Jobs == nil {
		clocks.Jobs = map[string]jobClock{}
	}
	return clocks, nil
}

// now returns the time by the state's clock, so that machines which share a schedule agree on what is due.
// It ignores a difference of seconds, which could make cron's tick at 02:00:00 too early for a job at 02:00.
func (s *Scheduler) now() time.Time { return s.Now().Add(s.store.ClockOffset().Round(time.Minute)) }

// withClocks calls change while it holds the schedule lock, which stops other processes from starting jobs.
// It then saves the clocks, if change succeeded and altered them.
func (s *Scheduler) withClocks(ctx context.Context, change func(*jobClocks) error) error {
	if err := s.Fleet.Claims().Ready(); err != nil {
		return err
	}
	lock, err := s.store.LockSchedule(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	clocks, err := s.readClocks()
	if err != nil {
		return err
	}
	before := maps.Clone(clocks.Jobs)
	if err := change(clocks); err != nil {
		return err
	}
	if maps.Equal(before, clocks.Jobs) {
		return nil
	}
	_, err = s.store.Clocks().WriteIf(clocks, clocks.version)
	if errors.Is(err, backend.ErrConflict) {
		return errLostLock
	}
	return err
}

// errLostLock means that this process stalled for so long that another machine took the schedule lock.
var errLostLock = errors.New("another roster has taken the schedule over, so this one starts no job")

// current returns a job's clock, brought up to date. The clock of a new job starts now.
//
// The clock of a rollout also restarts when its schedule is edited. Otherwise, moving a weekly patch from Sunday to
// Tuesday could start it at once, because a Tuesday has passed since it last ran.
func (c *jobClocks) current(j *Job, now time.Time) jobClock {
	clock := c.Jobs[j.id()]
	timing := j.timing()
	isNew := clock.Seen.IsZero()
	rescheduled := clock.Timing != "" && clock.Timing != timing
	if isNew || rescheduled && j.hasOwnRun() {
		clock = newJobClock(now)
	}
	clock.Timing = timing
	return clock.corrected(j, now)
}

func (j *Job) timing() string { return strings.Join([]string{j.Cron, j.Every, j.Timezone}, "|") }

// latestFiring returns the last firing that is not after now, given the first one.
func (j *Job) latestFiring(first, now time.Time) time.Time {
	for next := j.next(first); !next.After(now); next = j.next(first) {
		first = next
	}
	return first
}

// nextStart returns when a job will next start on a host. That is never before the job's clock fires, because no tick
// considers the job until then. So a host that was stopped at the last firing waits for the next one.
func (c *jobClocks) nextStart(hj hostJob, now time.Time) time.Time {
	clock := c.current(hj.job, now)
	firing := hj.job.next(clock.Since)
	if due := clock.dueAt(hj, now); due.After(firing) {
		return due
	}
	return firing
}

// tooFarAhead reports whether t is so far in the future that the system time must have been wrong when t was recorded.
// A time that is only a little ahead is accepted, so that setting the system time back does not run a job twice.
func (j *Job) tooFarAhead(t, now time.Time) bool { return t.After(j.next(j.next(now))) }

// corrected moves any time that is too far ahead back to the previous tick, so that the job runs when its schedule next
// fires. It may be the present system time that is wrong, as just after a boot, so the old Since is restored once it is
// no longer in the future.
func (c jobClock) corrected(j *Job, now time.Time) jobClock {
	if !c.FutureSince.IsZero() && c.FutureSince.After(c.Since) && !c.FutureSince.After(now) {
		c.Since = c.FutureSince
		c.FutureSince = time.Time{}
	}
	previousTick := now.UTC().Add(-time.Minute)
	if j.tooFarAhead(c.Seen, now) {
		c.Seen = previousTick
	}
	if j.tooFarAhead(c.Since, now) {
		c.FutureSince = c.Since
		c.Since = previousTick
	}
	return c
}

// hasFired reports whether the job's schedule has fired after Since, so that the job may be due on some host.
func (c jobClock) hasFired(j *Job, now time.Time) bool { return !j.next(c.Since).After(now) }

// countsFrom returns the time from which a job's next firing on a host is counted.
// It subtracts the splay of the last start, so that the delays do not add up from run to run.
func (c jobClock) countsFrom(hj hostJob, now time.Time) time.Time {
	started := hj.last.Started
	if started.Before(c.Seen) || hj.job.tooFarAhead(started, now) {
		return c.Since
	}
	return started.Add(-hj.last.Postponed)
}

// dueAt returns when a job is next due on a host, including its splay.
func (c jobClock) dueAt(hj hostJob, now time.Time) time.Time {
	firing := hj.job.next(c.countsFrom(hj, now))
	return firing.Add(hj.job.postponement(hj.host))
}
