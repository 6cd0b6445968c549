package claims

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// A Table reads and changes the claims in one store. It is safe for concurrent use.
type Table struct {
	store *store.Store

	mu sync.Mutex
	// queue holds the changes that are waiting for the write in progress. They all share the next write.
	queue   []*change
	writing bool
	// lostJobs holds the lost jobs in the document, as of the last change. That saves a read for each host.
	lostJobs map[roster.Identity][]Job

	// runner stands for this process while it holds any lock. locks counts those.
	runnerMu sync.Mutex
	runner   *store.Runner
	locks    int
}

// Open returns the claims in a store. It reads nothing yet.
func Open(s *store.Store) *Table { return &Table{store: s} }

// Read returns the claims as they are now. The locks of processes that have died are already removed.
func (t *Table) Read() (*Document, error) {
	d, _, err := t.load()
	return d, err
}

func (t *Table) load() (d *Document, version string, err error) {
	for {
		d = new(Document)
		if version, err = t.store.Claims().ReadVersion(d); err != nil {
			return nil, "", fmt.Errorf("the record of locked and drained hosts cannot be read: %w", err)
		}
		if version == "" {
			return t.migrate(), "", nil
		}
		if err := d.check(); err != nil {
			return nil, "", fmt.Errorf("the record of locked and drained hosts in %s is damaged: %w", t.store.Dir(), err)
		}
		dead, err := t.deadRuns(d)
		if err != nil || len(dead) == 0 {
			return d, version, err
		}
		// A run that ended normally a moment ago looks dead in the version that was read before.
		if latest, _ := t.store.Claims().ReadVersion(new(Document)); latest != version {
			continue
		}
		for _, run := range dead {
			run.Killed = run.Job != ""
			t.endRun(d, run)
		}
		d.dropUnusedRuns()
		return d, version, nil
	}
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

func (t *Table) deadRuns(d *Document) (dead []*Run, _ error) {
	alive := map[string]bool{}
	for _, run := range d.Runs {
		if !run.IsLive() {
			continue
		}
		if _, tested := alive[run.Runner]; !tested {
			isAlive, err := t.store.RunnerIsAlive(run.Runner)
			if err != nil {
				return nil, err
			}
			alive[run.Runner] = isAlive
		}
		if !alive[run.Runner] {
			dead = append(dead, run)
		}
	}
	return dead, nil
}

// endRun releases a run's lock. Each host that it was working on gets the state that its journal shows.
func (t *Table) endRun(d *Document, run *Run) {
	outage := t.currentOutages(run)
	for _, h := range slices.Clone(d.Hosts) {
		if h.Run == run.ID && h.Working {
			d.endWork(h, outage(h))
		}
	}
	d.endJobs(func(j Job) bool { return j.Run == run.ID }, true)
	d.endedLocks = append(d.endedLocks, run.Lock)
	run.Lock = ""
	run.Runner = ""
	run.Stop = false
}

// currentOutages returns a function that gives the latest state of a host that a run is working on.
func (t *Table) currentOutages(run *Run) func(*Host) Outage {
	read := sync.OnceValues(func() (*journal.Run, error) { return t.Journal(run) })
	return func(h *Host) Outage {
		stored, err := read()
		if err != nil || h.Index < 0 || h.Index >= len(stored.Entries) {
			// The host may be in any stage.
			drains := run.Spec.Rollout.Before != ""
			return Outage{Drained: drains || h.Drained, PartlyDrained: true, Down: true, Mark: WorkMark(run.ID, h.Index)}
		}
		entry := stored.Entries[h.Index]
		outage := h.Outage // it holds if the host has entered no stage under this lock
		if entry.Lock == run.Lock {
			outage = OutageOf(run.ID, entry)
		}
		if stored.Behind { // the health check and the after hook run even if they cannot be recorded
			entry.Stage = journal.After
			outage.Unrecorded = true
			outage.PartlyDrained = outage.Drained
			outage.Unhealthy = run.Spec.Rollout.Health != ""
			if run.Spec.Rollout.After != "" {
				outage.Hook = entry.HookName(run.ID)
			}
		}
		return outage
	}
}

// Refresh gives each host that is being worked on the stage and state that its journal shows.
func (t *Table) Refresh(d *Document) {
	outages := map[string]func(*Host) Outage{}
	for _, h := range d.Hosts {
		if !h.Working {
			continue
		}
		if outages[h.Run] == nil {
			outages[h.Run] = t.currentOutages(d.Runs[h.Run])
		}
		h.Outage = outages[h.Run](h)
	}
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

// A change is one call of update.
type change struct {
	apply func(*Document) error
	err   error
	done  chan struct{}
}

// update applies a change to the document, and stores it. If apply returns an error, it must leave the document
// unchanged. It is called again if another process writes first.
func (t *Table) update(apply func(*Document) error) error {
	c := t.enqueue(apply)
	<-c.done
	return c.err
}

// enqueue adds a change to the next write. Changes are applied in the order of the calls.
func (t *Table) enqueue(apply func(*Document) error) *change {
	c := &change{apply: apply, done: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = append(t.queue, c)
	if !t.writing {
		t.writing = true
		go t.writeQueue()
	}
	return c
}

// pause returns how long to leave the document alone after reading or writing it, so that changes can collect.
// Both cost more the more hosts are in progress, so the pause grows with their number.
func (d *Document) pause() time.Duration {
	const (
		perHost  = 5 * time.Millisecond
		maxPause = 200 * time.Millisecond
	)
	inProgress := 0
	for _, job := range d.Jobs {
		if !job.Lost {
			inProgress++
		}
	}
	for _, h := range d.Hosts {
		if h != nil && h.Working {
			inProgress++
		}
	}
	return min(time.Duration(max(inProgress-1, 0))*perHost, maxPause)
}

func (t *Table) writeQueue() {
	for {
		t.mu.Lock()
		changes := t.queue
		t.queue = nil
		t.writing = len(changes) > 0
		t.mu.Unlock()
		if len(changes) == 0 {
			return
		}
		pause, err := t.write(changes)
		for errors.Is(err, store.ErrConflict) {
			pause, err = t.write(changes)
		}
		for _, c := range changes {
			c.err = cmp.Or(err, c.err)
			close(c.done)
		}
		time.Sleep(pause)
	}
}

// write stores changes in one write. It returns how long to pause before the next.
func (t *Table) write(changes []*change) (pause time.Duration, _ error) {
	d, version, err := t.load()
	if err != nil {
		return 0, err
	}
	changed := false
	for _, c := range changes {
		c.err = c.apply(d)
		changed = changed || c.err == nil
	}
	t.rememberLostJobs(d)
	if !changed {
		return 0, nil
	}
	d.dropUnusedRuns()
	d.Serial++
	if err := t.store.Claims().WriteIf(d, version); err != nil {
		return 0, fmt.Errorf("the record of locked and drained hosts cannot be written: %w", err)
	}
	for _, lock := range d.endedLocks {
		_, _ = t.store.LockedHosts(filepath.Base(lock)).Remove() // a list that stays only takes up space
	}
	return d.pause(), nil
}

func (t *Table) rememberLostJobs(d *Document) {
	lost := map[roster.Identity][]Job{}
	for _, job := range d.Jobs {
		if job.Lost {
			lost[job.Identity] = append(lost[job.Identity], job)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lostJobs = lost
}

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
		for _, id := range hosts {
			d.removeHost(id)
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
