package claims

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/base/batch"
	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// A Table reads and changes the claims in one store. It is safe for concurrent use.
type Table struct {
	store *store.Store
	ready lazy.Value[bool]
	// serial is the highest that the document has had.
	serial atomic.Int64

	// queue holds the changes that share the next write.
	queue batch.Queue[*change]
	// written is the document that the last write stored, or nil. Only the queue's writes use it.
	written *Document

	mu sync.Mutex
	// lostJobs holds the lost jobs in the document, as of the last change. That saves a read for each host.
	lostJobs map[roster.Identity][]Job
}

// Open returns the claims in a store. It reads nothing yet.
func Open(s *store.Store) *Table {
	t := &Table{store: s}
	t.queue.Write = t.write
	t.queue.Pause = func() time.Duration { return t.written.pause() }
	return t
}

// Read returns the claims as they are now. The locks of processes that have died are already removed.
func (t *Table) Read() (*Document, error) {
	if err := t.Ready(); err != nil {
		return nil, err
	}
	for {
		d, err := t.load()
		if err == nil {
			err = t.endDeadRuns(d, false)
		}
		if !errors.Is(err, backend.ErrConflict) {
			return d, err
		}
	}
}

// load returns the document as it is stored.
func (t *Table) load() (d *Document, err error) {
	seen := t.serial.Load()
	slot := t.store.Claims()
	d = new(Document)
	if d.version, err = slot.ReadVersion(d); err != nil {
		return nil, fmt.Errorf("the record of locked and drained hosts cannot be read: %w", err)
	}
	if d.Serial < seen && t.store.IsShared() {
		return nil, fmt.Errorf("%s has gone back to an earlier version, as after a restore or a lifecycle rule",
			slot.Location())
	}
	if d.version == backend.NoVersion {
		d = t.migrate()
	}
	if err := d.check(); err != nil {
		return nil, fmt.Errorf("the record of locked and drained hosts in %s is damaged: %w", slot.Location(), err)
	}
	t.serial.CompareAndSwap(seen, d.Serial)
	d.now = t.store.Now().UTC()
	return d, nil
}

// check returns an error if the document refers to something that it does not hold.
func (d *Document) check() error {
	for id, run := range d.Runs {
		if run == nil || run.ID != id {
			return fmt.Errorf("it has no run %.20q", id)
		}
	}
	for _, h := range d.Hosts {
		if h == nil || slices.ContainsFunc(h.Runs(), func(id string) bool { return d.Runs[id] == nil }) {
			return errors.New("a host has no run")
		}
	}
	if d.Runs == nil {
		d.Runs = map[string]*Run{}
	}
	return nil
}

// WorkMark returns the label of a rollout's work on the host at an index. See [sshrun.As].
func WorkMark(run string, host int) string { return fmt.Sprint("roster-run-", run, "-", host, "-work") }

// IsOwn reports whether a run belongs to the fleet of the table's store.
func (t *Table) IsOwn(run *Run) bool { return run.RunsKey == t.store.RunsKey() }

// Journal reads the journal of a run, which may belong to another fleet.
func (t *Table) Journal(run *Run) (*journal.Run, error) {
	if run.RunsKey == "" {
		return nil, journal.ErrNoRun
	}
	return t.store.RunsAt(run.RunsKey).Read(filepath.Base(run.ID))
}

// HookPath returns the path of a hook that the run left running on this machine. See [hook.Hook].
func (t *Table) HookPath(run *Run, name string) string {
	return filepath.Join(t.store.RunsAt(run.RunsKey).Scratch(filepath.Base(run.ID)), filepath.Base(name))
}

// HookMachine returns the machine on which a host's hook may still be running, unless this process can wait for it.
func (t *Table) HookMachine(o Outage) string {
	if o.Hook == "" || o.HookSite == t.store.Site() {
		return ""
	}
	return store.MachineOf(o.HookSite)
}

// LocalTime converts a stored time to this machine's clock.
func (t *Table) LocalTime(stored time.Time) time.Time { return stored.Add(-t.store.ClockOffset()) }

// ErrNotRunning means that a run holds no lock.
var ErrNotRunning = errors.New("it is not a rollout that is running")

// Stop asks a rollout to start no more hosts.
func (t *Table) Stop(id string) error {
	return t.update(func(d *Document) error {
		run := d.Runs[id]
		if run == nil || !run.IsLive() {
			return ErrNotRunning
		}
		run.Stop = true
		return nil
	})
}

// Forget ends the records of hosts that are out of service. It returns a [LockedError] if a live run has locked one,
// other than the caller's own run, whose id may be "".
func (t *Table) Forget(hosts []roster.Identity, ownRun string) error {
	return t.update(func(d *Document) error {
		if err := t.checkUnlocked(d, hosts, ownRun); err != nil {
			return err
		}
		// A run on the same group would leave the group's settings for this host to restore.
		for _, id := range hosts {
			if h := d.Host(id); h != nil && h.Changes != nil && len(h.Changes.Adjustments) > 0 {
				if err := d.CheckGroupsUnlocked(h.Changes.Groups(), ownRun); err != nil {
					return err
				}
			}
		}
		for _, id := range hosts {
			d.RemoveHost(id)
		}
		return nil
	})
}

var errNoChange = errors.New("there is nothing to change")

// TakeKilled returns the scheduled rollouts of the store's fleet that have been killed. Each is returned only once.
func (t *Table) TakeKilled() (killed []Run, err error) {
	err = t.update(func(d *Document) error {
		killed = nil
		for _, run := range d.Runs {
			if run.Killed && t.IsOwn(run) {
				run.Killed = false
				killed = append(killed, *run)
			}
		}
		if killed == nil && d.Serial > 0 { // a new document is stored, so that it is migrated only once
			return errNoChange
		}
		return nil
	})
	if errors.Is(err, errNoChange) {
		return nil, nil
	}
	return killed, err
}
