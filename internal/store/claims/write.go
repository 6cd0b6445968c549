package claims

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// A change is one call of update.
type change struct {
	apply func(*Document) error
	err   error
}

// update applies a change to the document, and stores it. If apply returns an error, it must leave the document
// unchanged. It is called again if another process writes first.
func (t *Table) update(apply func(*Document) error) error {
	if err := t.Ready(); err != nil {
		return err
	}
	return t.enqueue(apply)()
}

// enqueue adds a change to the next write. Changes are applied in the order of the calls.
func (t *Table) enqueue(apply func(*Document) error) (wait func() error) {
	c := &change{apply: apply}
	ticket := t.queue.Add(c)
	return func() error {
		err := ticket.Wait()
		return cmp.Or(err, c.err)
	}
}

// pause returns how long to leave the document alone after reading or writing it, so that changes can collect.
// Both cost more the more hosts are in progress, so the pause grows with their number.
func (d *Document) pause() time.Duration {
	const (
		perHost  = 5 * time.Millisecond
		maxPause = 200 * time.Millisecond
	)
	if d == nil {
		return 0
	}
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

// write stores changes in one write. It starts from what it wrote last, which saves a read unless that is out of date.
func (t *Table) write(changes []*change) error {
	id := journal.NewID()
	d := t.written
	t.written = nil
	for {
		isFresh := d == nil
		if isFresh {
			var err error
			if d, err = t.load(); err != nil {
				return err
			}
			if slices.Contains(d.Writes, id) {
				return nil
			}
		}
		if err := t.tryWrite(d, isFresh, id, changes); !errors.Is(err, backend.ErrConflict) {
			return err
		}
		d = nil
	}
}

// tryWrite applies the changes to d, and stores it. It returns [backend.ErrConflict] if d must be read again.
func (t *Table) tryWrite(d *Document, isFresh bool, id string, changes []*change) (err error) {
	d.now = t.store.Now().UTC()
	if err := t.endDeadRuns(d, true); err != nil {
		return err
	}
	changed := false
	for _, c := range changes {
		c.err = c.apply(d)
		changed = changed || c.err == nil
	}
	if !changed && !isFresh { // only a write would have shown that d is up to date
		return backend.ErrConflict
	}
	if changed {
		if err := t.save(d, id); err != nil {
			return err
		}
	}
	t.rememberLostJobs(d)
	return nil
}

func (t *Table) save(d *Document, id string) (err error) {
	const maxWrites = 64
	d.dropUnusedRuns()
	d.Serial++
	d.Writes = append(d.Writes[max(len(d.Writes)-maxWrites+1, 0):], id)
	if d.version, err = t.store.Claims().WriteIf(d, d.version); err != nil {
		return fmt.Errorf("the record of locked and drained hosts cannot be written: %w", err)
	}
	t.serial.Store(d.Serial)
	for _, lock := range d.endedLocks {
		_ = t.store.LockedHosts(lock).Remove() // a list that stays only takes up space
	}
	d.endedLocks = nil
	t.written = d
	return nil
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
