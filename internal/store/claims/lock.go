package claims

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// A Locked is one entry in the list of a lock.
type Locked struct {
	journal.Member
	// Job is set in the list of a shared lock.
	Job string `json:"job,omitempty"`
}

// lockedHosts is the stored list of a lock. It never changes.
type lockedHosts struct {
	record.Header
	Hosts []Locked `json:"hosts"`
}

// FormatVersion implements record.Record.
func (*lockedHosts) FormatVersion() int { return 1 }

// LockedBy returns the list of a live run's lock. It is empty if the run has just ended.
func (t *Table) LockedBy(run *Run) ([]Locked, error) {
	var list lockedHosts
	_, err := t.store.LockedHosts(filepath.Base(run.Lock)).Read(&list)
	return list.Hosts, err
}

// A LockedError means that a live run has locked some of the hosts that were wanted.
type LockedError struct {
	Run   Run
	Hosts []string
}

func (e *LockedError) Error() string {
	run := e.Run
	message := fmt.Sprintf("%s locked by run %s, which %s started on %s at %s",
		english.PluralWord(len(e.Hosts), "is", "are"),
		run.ID, run.User, run.Machine, run.Time.Local().Format(time.DateTime))
	if run.Reason != "" {
		message += fmt.Sprintf(", with the reason %q", run.Reason)
	}
	return target.Brief(e.Hosts) + " " + message
}

// checkUnlocked returns a [LockedError] if a live rollout other than ownRun has locked any of the hosts.
func (t *Table) checkUnlocked(d *Document, hosts []roster.Identity, ownRun string) error {
	wanted := make(map[roster.Identity]bool, len(hosts))
	for _, id := range hosts {
		wanted[id] = true
	}
	for _, id := range slices.Sorted(maps.Keys(d.Runs)) {
		run := d.Runs[id]
		if !run.IsLive() || run.Shared || id == ownRun {
			continue
		}
		locked, err := t.LockedBy(run)
		if err != nil {
			return err
		}
		conflict := &LockedError{Run: *run}
		for _, h := range locked {
			if wanted[h.Identity] {
				conflict.Hosts = append(conflict.Hosts, h.Name)
			}
		}
		if len(conflict.Hosts) > 0 {
			return conflict
		}
	}
	return nil
}

// A Lock is a live run's hold on its hosts. It is safe for concurrent use.
type Lock struct {
	// ID is unique to this hold. A run that is resumed gets another.
	ID string
	// Before is the document as it was when the lock was taken.
	Before *Document

	table *Table
	run   string

	mu sync.Mutex
	// unstored holds the outages that EndWork could not store.
	unstored map[roster.Identity]Outage
	closed   bool
	// stopped is what StopRequested last read. It does not read again before nextStopCheck.
	stopped       bool
	nextStopCheck time.Time
}

// Lock locks hosts for a run. Unless the run is Shared, it returns a [LockedError] if a live rollout holds one of them.
func (t *Table) Lock(ctx context.Context, run Run, hosts []Locked) (*Lock, error) {
	runner, err := t.holdRunner(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lock{ID: journal.NewID(), table: t, run: run.ID, unstored: map[roster.Identity]Outage{}}
	run.Lock = l.ID
	run.Runner = runner
	var wanted []roster.Identity
	if !run.Shared {
		for _, h := range hosts {
			wanted = append(wanted, h.Identity)
		}
	}
	list := t.store.LockedHosts(l.ID)
	err = list.WriteIf(&lockedHosts{Hosts: hosts}, "")
	if err == nil {
		err = t.update(func(d *Document) error {
			if err := t.checkUnlocked(d, wanted, ""); err != nil {
				return err
			}
			l.Before = d.copyOfHosts()
			d.Runs[run.ID] = new(run)
			return nil
		})
	}
	if err != nil {
		_, _ = list.Remove()
		t.dropRunner()
		return nil, err
	}
	return l, nil
}

// copyOfHosts returns a copy of the document with only the records of hosts, and their runs.
func (d *Document) copyOfHosts() *Document {
	copied := &Document{Runs: map[string]*Run{}}
	for _, h := range d.Hosts {
		copied.Hosts = append(copied.Hosts, new(*h))
		for _, id := range h.Runs() {
			copied.Runs[id] = new(*d.Runs[id])
		}
	}
	return copied
}

// holdRunner returns the id of this process's runner. All of its locks share one, so that they need one open file.
func (t *Table) holdRunner(ctx context.Context) (id string, err error) {
	t.runnerMu.Lock()
	defer t.runnerMu.Unlock()
	if t.locks == 0 {
		if t.runner, err = t.store.StartRunner(ctx); err != nil {
			return "", err
		}
	}
	t.locks++
	return t.runner.ID, nil
}

func (t *Table) dropRunner() {
	t.runnerMu.Lock()
	defer t.runnerMu.Unlock()
	t.locks--
	if t.locks == 0 {
		t.runner.Close()
	}
}

// ErrReleased means that the lock has been released.
var ErrReleased = errors.New("the run no longer holds its lock")

// update is like [Table.update], but does nothing once the lock is released.
func (l *Lock) update(apply func(*Document) error) error { return l.table.update(l.whileHeld(apply)) }

func (l *Lock) whileHeld(apply func(*Document) error) func(*Document) error {
	return func(d *Document) error {
		if run := d.Runs[l.run]; run == nil || run.Lock != l.ID {
			return ErrReleased
		}
		return apply(d)
	}
}

// BeginWork records that the rollout is about to work on a host, and makes it responsible for any outage there.
// It returns an error that wraps [cause.ErrBusy] if a scheduled job is running on the host.
// With awaitLost, so does one that is lost, until [Lock.ForgetJob].
func (l *Lock) BeginWork(h Host, awaitLost bool) error {
	return l.update(func(d *Document) error {
		for _, job := range d.Jobs {
			if job.Identity == h.Identity && (!job.Lost || awaitLost) {
				return fmt.Errorf("%w: the scheduled job %s", cause.ErrBusy, job.Job)
			}
		}
		record := h
		record.Run = l.run
		record.Working = true
		record.Since = time.Now().UTC()
		if earlier := d.Host(h.Identity); earlier != nil {
			record.inherit(earlier)
		}
		d.removeHost(h.Identity)
		d.Hosts = append(d.Hosts, &record)
		return nil
	})
}

// EndWork records the state in which the rollout leaves a host. If that fails, Close tries again.
func (l *Lock) EndWork(id roster.Identity, outage Outage) {
	c := l.table.enqueue(l.whileHeld(func(d *Document) error {
		l.endWork(d, id, outage)
		return nil
	}))
	if !outage.Exists() {
		return // there is no need to wait: until the write, the host only counts as being in progress
	}
	<-c.done
	if c.err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.unstored[id] = outage
	}
}

func (l *Lock) endWork(d *Document, id roster.Identity, outage Outage) {
	if h := d.Host(id); h != nil && h.Run == l.run && h.Working {
		d.endWork(h, outage)
	}
}

// WorkHasEnded records that the lost work with a mark is no longer running on a host.
func (l *Lock) WorkHasEnded(id roster.Identity, mark string) error {
	return l.update(func(d *Document) error {
		if h := d.Host(id); h != nil && !h.Working && h.Mark == mark {
			outage := h.Outage
			outage.Mark = ""
			d.endWork(h, outage)
		}
		return nil
	})
}

// BeginJob records that a scheduled job is about to run on a host.
// It returns an error that wraps [cause.ErrBusy] if a rollout is working on the host.
func (l *Lock) BeginJob(job Job) error {
	return l.update(func(d *Document) error {
		if h := d.Host(job.Identity); h != nil && h.Working {
			return fmt.Errorf("%w: run %s", cause.ErrBusy, h.Run)
		}
		job.Run = l.run
		job.Since = time.Now().UTC()
		d.endJobs(func(j Job) bool { return j.Lost && j.isSame(job) }, false) // the job looks for its own earlier run
		d.Jobs = append(d.Jobs, job)
		return nil
	})
}

// EndJob records that roster has stopped watching a scheduled job. If that fails, the record stays until Close.
func (l *Lock) EndJob(job Job, mayBeRunning bool) {
	_ = l.update(func(d *Document) error {
		d.endJobs(func(j Job) bool { return j.isSame(job) && j.Run == l.run }, mayBeRunning)
		return nil
	})
}

// LostJobs returns the scheduled jobs that were lost on a host, as far as this process has seen.
func (l *Lock) LostJobs(host roster.Identity) []Job {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	return slices.Clone(l.table.lostJobs[host])
}

// ForgetJob records that a lost job has ended. If that fails, the next rollout looks again.
func (l *Lock) ForgetJob(job Job) {
	_ = l.update(func(d *Document) error {
		d.endJobs(func(j Job) bool { return j.Lost && j.isSame(job) }, false)
		return nil
	})
}

// StopRequested reports whether anyone has called [Table.Stop] for the run.
// While many hosts are in progress, the answer may be a fraction of a second old.
func (l *Lock) StopRequested() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || time.Now().Before(l.nextStopCheck) {
		return l.stopped
	}
	var d Document
	_, _ = l.table.store.Claims().Read(&d) // BeginWork reports a record that cannot be read
	l.stopped = d.Runs[l.run] != nil && d.Runs[l.run].Stop
	l.nextStopCheck = time.Now().Add(d.pause())
	return l.stopped
}

// Close releases the lock. It may be called more than once. Close the run's journal first.
func (l *Lock) Close() error {
	l.mu.Lock()
	wasClosed := l.closed
	l.closed = true
	unstored := maps.Clone(l.unstored)
	l.mu.Unlock()
	if wasClosed {
		return nil
	}
	defer l.table.dropRunner()
	return l.update(func(d *Document) error {
		for id, outage := range unstored {
			l.endWork(d, id, outage)
		}
		l.table.endRun(d, d.Runs[l.run])
		return nil
	})
}

// Retry calls try until it returns an error other than a [LockedError] or [cause.ErrBusy], or the time limit has
// passed. waiting, if set, is called with the first such error, before the first wait.
func Retry(ctx context.Context, limit time.Duration, waiting func(error), try func() error) error {
	deadline := time.Now().Add(limit)
	backoff := retry.NewBackoff(100*time.Millisecond, 2*time.Second)
	for first := true; ; first = false {
		err := try()
		isTaken := errors.Is(err, cause.ErrBusy) || errors.As(err, new(*LockedError))
		if !isTaken || !time.Now().Before(deadline) {
			return err
		}
		if first && waiting != nil {
			waiting(err)
		}
		if !retry.Sleep(ctx, min(backoff.Next(), time.Until(deadline))) {
			return ctx.Err()
		}
	}
}
