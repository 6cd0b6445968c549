package store

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
)

// ErrNameless keeps a fleet with no name from sharing its runs with every other such fleet.
var ErrNameless = errors.New("a fleet whose config is a value needs Options.Name to record its runs")

// Runs returns the journals of the fleet's runs.
func (s *Store) Runs() (journal.Runs, error) {
	if s.fleet.Name == "" {
		return journal.Runs{}, ErrNameless
	}
	return journal.Runs{Dir: s.runsFolder(), Last: lastRunPointer{s}}, nil
}

// A lastRun is the record of which run is the last. Version 1 had no journal, and held the run's outcome itself.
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
	return p.store.lastRunOf(p.store.runsName()).Write(&lastRun{Run: id})
}

func (p lastRunPointer) Forget() {
	for _, name := range namesInVersion1(p.store.runsName()) {
		_, _ = p.store.lastRunOf(name).Remove() // it is called when writing has already failed
	}
}

func (p lastRunPointer) Get() (journal.LastRun, error) {
	var last lastRun
	slot := p.store.newestLastRun()
	found, err := slot.Read(&last)
	switch {
	case last.Version == 1:
		return journal.LastRun{Groups: last.groups()}, nil
	case err == nil && !found:
		err = fmt.Errorf("%w for this config; see roster history for those of scheduled jobs", journal.ErrNoRun)
	case err == nil && (last.Run == "" || last.Run != filepath.Base(last.Run)):
		err = fmt.Errorf("%s is damaged", slot.backend.Where(slot.key))
	}
	return journal.LastRun{ID: last.Run}, err
}
