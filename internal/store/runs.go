package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
)

// ErrNameless means that a fleet has no name. It cannot record runs, or it would share them with every unnamed fleet.
var ErrNameless = errors.New("a fleet whose config is a value needs Options.Name to record its runs")

// Runs returns the journals of the fleet's runs.
func (s *Store) Runs() (journal.Runs, error) {
	if s.fleet.Name == "" {
		return journal.Runs{}, ErrNameless
	}
	runs := s.RunsAt(s.RunsKey())
	runs.Last = lastRunPointer{s}
	runs.KeepLast = false
	return runs, nil
}

// RunsAt returns the journals of any fleet in the state, for reading. See [Store.RunsKey].
func (s *Store) RunsAt(key string) journal.Runs {
	runs := journal.Runs{Dir: s.runsFolder(key), KeepLast: true}
	if s.bucket != nil {
		// The scratch folders are apart from the local journals, which the bucket takes over.
		runs.Dir = s.local.Where(s.bucketKey(runsPrefix(key)))
		runs.Bucket = &journal.Bucket{Backend: s.bucket, Prefix: runsPrefix(key), Runners: s.runners}
	}
	return runs
}

// A lastRun records the ids of one caller's last run and latest rollout.
// Format version 1 had no journals, so its record held the run's outcome.
type lastRun struct {
	record.Header
	Run     string `json:"run,omitempty"`
	Rollout string `json:"rollout,omitempty"`
	lastRunV1
}

// FormatVersion implements record.Record.
func (*lastRun) FormatVersion() int { return 2 }

// lastRunPointer implements journal.LastRunStore.
type lastRunPointer struct{ store *Store }

func (p lastRunPointer) Set(id string, isRollout bool) error {
	last := lastRun{Run: id, Rollout: id}
	if !isRollout {
		previous, _ := p.read() // if it cannot be read, there is no rollout to remember
		last.Rollout = previous.Rollout
	}
	if err := p.store.ownLastRunSlot().Write(&last); err != nil || !p.store.IsShared() {
		return err
	}
	return p.store.local.Delete(p.store.unrecordedRunKey())
}

func (p lastRunPointer) All() (ids []string, _ error) {
	slots, err := p.store.slotsUnder(p.store.lastRunsKey())
	if err != nil {
		return nil, err
	}
	for _, slot := range append(slots, p.store.newestLastRun()) {
		var last lastRun
		found, err := slot.Read(&last)
		if errors.Is(err, backend.ErrUnavailable) {
			return nil, err
		}
		if found {
			ids = append(ids, last.Run, last.Rollout)
		}
	}
	return ids, nil
}

func (p lastRunPointer) Forget() {
	if p.store.IsShared() { // the bucket has just failed, so a delete there would too
		_, _ = p.store.local.Create(p.store.unrecordedRunKey(), nil)
		return
	}
	_ = p.store.ownLastRunSlot().Remove()
	if !p.store.isByPath() {
		return
	}
	for _, name := range fleetNamesV1(p.store.runsName()) {
		_ = p.store.lastRunSlot(name).Remove() // a write has already failed, and the caller reports that error
	}
}

func (p lastRunPointer) Get() (journal.LastRun, error) {
	if p.store.IsShared() {
		if _, err := p.store.local.Get(p.store.unrecordedRunKey()); err == nil {
			return journal.LastRun{}, fmt.Errorf("%w, because the last one could not be written to the bucket; "+
				"see roster history for the earlier ones", journal.ErrNoRun)
		}
	}
	return p.read()
}

func (p lastRunPointer) read() (journal.LastRun, error) {
	var last lastRun
	var found bool
	var err error
	slot := p.store.newestLastRun()
	if slot.key != p.store.ownLastRunSlot().key {
		found, err = p.store.readSharedLastRun(slot, &last)
	}
	if !found && err == nil {
		slot = p.store.ownLastRunSlot()
		found, err = slot.Read(&last)
	}
	switch {
	case last.Version == 1: // Read has decoded the record, although it returns a version error
		return journal.LastRun{Groups: last.groups()}, nil
	case err != nil:
		// The error already names the record.
	case !found:
		err = fmt.Errorf("%w for %s with this config; see roster history for those of other people and of scheduled jobs",
			journal.ErrNoRun, p.store.Caller.Actor)
	case last.Run == "" || strings.Contains(last.Run+last.Rollout, "/"): // the id becomes a file name
		err = fmt.Errorf("%s is damaged", slot.Location())
	}
	return journal.LastRun{ID: last.Run, Rollout: last.Rollout}, err
}
