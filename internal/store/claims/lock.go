package claims

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/internal/store/runner"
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
	_, err := t.store.LockedHosts(run.Lock).Read(&list)
	return list.Hosts, err
}

// A LockedError means that a live run has locked some of the hosts that were wanted, or one of their groups.
type LockedError struct {
	Run   Run
	Hosts []string
	// Group is set in place of Hosts, as in "target group web".
	Group string
}

func (e *LockedError) Error() string {
	run := e.Run
	subject := e.Group + " is"
	if e.Group == "" {
		subject = target.Brief(e.Hosts) + " " + english.PluralWord(len(e.Hosts), "is", "are")
	}
	message := fmt.Sprintf("%s locked by run %s, which %s started on %s at %s",
		subject, run.ID, run.User, run.Machine, run.Time.Local().Format(time.DateTime))
	if run.Reason != "" {
		message += fmt.Sprintf(", with the reason %q", run.Reason)
	}
	return message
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

// checkUnlockedLocally is checkUnlocked for the rollouts that are running on this machine without the bucket.
func (t *Table) checkUnlockedLocally(hosts []roster.Identity) error {
	if !t.store.IsShared() || len(hosts) == 0 {
		return nil
	}
	local := Open(t.store.Former())
	d, err := local.Read()
	if err != nil {
		return err
	}
	return local.checkUnlocked(d, hosts, "")
}

// A Lock is a live run's hold on its hosts. It is safe for concurrent use.
type Lock struct {
	// ID is unique to this hold. A run that is resumed gets another.
	ID string
	// Before is the document as it was when the lock was taken.
	Before *Document

	// Site is the store's.
	Site string

	table  *Table
	run    string
	runner *runner.Runner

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
	if err := t.Ready(); err != nil {
		return nil, err
	}
	own, err := t.store.Runners().Hold(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lock{ID: journal.NewID(), Site: t.store.Site(), table: t, run: run.ID, runner: own}
	l.unstored = map[roster.Identity]Outage{}
	run.Lock = l.ID
	run.Runner = own.ID
	var wanted []roster.Identity
	if !run.Shared {
		for _, h := range hosts {
			wanted = append(wanted, h.Identity)
		}
	}
	list := t.store.LockedHosts(l.ID)
	err = t.checkUnlockedLocally(wanted)
	if err == nil {
		_, err = list.WriteIf(&lockedHosts{Hosts: hosts}, backend.NoVersion)
	}
	if err == nil {
		err = own.Confirm(ctx)
	}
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
		_ = list.Remove()
		own.Release()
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

// Confirm returns nil if the run may start something now. Otherwise the error wraps [cause.ErrCutOff], or is that of ctx.
func (l *Lock) Confirm(ctx context.Context) error { return l.runner.Confirm(ctx) }

// Write calls write, unless another process has taken over. It waits for a bucket that is unavailable.
func (l *Lock) Write(ctx context.Context, write func() error) error {
	return l.runner.KeepTrying(ctx, func() error {
		if err := l.Confirm(ctx); err != nil {
			return err
		}
		return write()
	})
}

// Err returns an error that wraps [cause.ErrCutOff] once the run may start nothing more.
func (l *Lock) Err() error { return l.runner.Err() }

// begin is update for a change that lets something start. It waits for a bucket that is unavailable.
func (l *Lock) begin(ctx context.Context, apply func(*Document) error) error {
	err := l.Write(ctx, func() error { return l.update(apply) })
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(err, ErrReleased) && !l.closed {
		return l.runner.CutOff(runner.ErrTakenOver)
	}
	return err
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
func (l *Lock) BeginWork(ctx context.Context, h Host, awaitLost bool) error {
	return l.begin(ctx, func(d *Document) error {
		for _, job := range d.Jobs {
			if job.Identity == h.Identity && (!job.Lost || awaitLost) {
				return fmt.Errorf("%w: the scheduled job %s", cause.ErrBusy, job.Job)
			}
		}
		record := h
		record.Run = l.run
		record.Working = true
		record.Since = d.now
		if earlier := d.Host(h.Identity); earlier != nil {
			record.inherit(earlier)
		}
		d.RemoveHost(h.Identity)
		d.Hosts = append(d.Hosts, &record)
		return nil
	})
}

// EndWork records the state in which the rollout leaves a host. If that fails, Close tries again.
func (l *Lock) EndWork(id roster.Identity, outage Outage) {
	wait := l.table.enqueue(l.whileHeld(func(d *Document) error {
		l.endWork(d, id, outage)
		return nil
	}))
	if !outage.Exists() {
		return // there is no need to wait: until the write, the host only counts as being in progress
	}
	if wait() != nil {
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

// StopRequested reports whether anyone has called [Table.Stop] for the run.
// While many hosts are in progress, the answer may be a fraction of a second old.
func (l *Lock) StopRequested() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || time.Now().Before(l.nextStopCheck) {
		return l.stopped
	}
	var d Document
	began := time.Now()
	_, _ = l.table.store.Claims().Read(&d) // BeginWork reports a record that cannot be read
	l.stopped = d.Runs[l.run] != nil && d.Runs[l.run].Stop
	// A read that took a round trip serves all the hosts that start together.
	l.nextStopCheck = time.Now().Add(max(d.pause(), min(4*time.Since(began), time.Second)))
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
	defer l.runner.Release()
	err := l.update(func(d *Document) error {
		for id, outage := range unstored {
			l.endWork(d, id, outage)
		}
		return l.table.endRun(d, d.Runs[l.run])
	})
	if errors.Is(err, ErrReleased) { // whoever took the run over has released it
		return nil
	}
	return err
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
