package store

import (
	"errors"
	"fmt"
	"path/filepath"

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
	return journal.Runs{Dir: s.runsFolder(), Last: lastRunPointer{s}}, nil
}

// A lastRun records the id of the last run. Format version 1 had no journals, so its record held the run's outcome.
type lastRun struct {
	record.Header
	Run string `json:"run,omitempty"`
	lastRunV1
}

// FormatVersion implements record.Record.
func (*lastRun) FormatVersion() int { return 2 }

// lastRunPointer implements journal.Pointer.
type lastRunPointer struct{ store *Store }

func (p lastRunPointer) Set(id string) error {
	return p.store.lastRunSlot(p.store.runsName()).Write(&lastRun{Run: id})
}

func (p lastRunPointer) Forget() {
	for _, name := range fleetNamesV1(p.store.runsName()) {
		_, _ = p.store.lastRunSlot(name).Remove() // a write has already failed, and the caller reports that error
	}
}

func (p lastRunPointer) Get() (journal.LastRun, error) {
	var last lastRun
	slot := p.store.newestLastRun()
	found, err := slot.Read(&last)
	switch {
	case last.Version == 1: // Read has decoded the record, although it returns a version error
		return journal.LastRun{Groups: last.groups()}, nil
	case err != nil:
		// The error already names the record.
	case !found:
		err = fmt.Errorf("%w for this config; see roster history for those of scheduled jobs", journal.ErrNoRun)
	case last.Run == "" || last.Run != filepath.Base(last.Run): // the id becomes a file name
		err = fmt.Errorf("%s is damaged", slot.location())
	}
	return journal.LastRun{ID: last.Run}, err
}
