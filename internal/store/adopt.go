package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A fleet that gets a name takes over the records of its config's path, and one that
// gets a bucket takes over its records in the state folder. claims.Table.Ready does that.

// Former returns the store whose records this one takes over, or nil.
func (s *Store) Former() *Store {
	switch {
	case s.bucket != nil:
		return s.localAs(s.fleet)
	case s.fleet.ByPath != nil:
		return s.byPath()
	}
	return nil
}

// An adoption lists what has been taken over, so that nothing comes back after it has been pruned or released.
type adoption struct {
	record.Header
	// Records is set once the last runs and the schedule's records have been copied.
	Records bool `json:"records,omitempty"`
	// Runs holds the ids of the journals, and Outages has a key for each time that a host was out of service.
	Runs    map[string]bool `json:"runs"`
	Outages map[string]bool `json:"outages"`
}

// FormatVersion implements record.Record.
func (*adoption) FormatVersion() int { return 1 }

// Adopt takes over what is new in the former store. adoptOutages does that for the hosts that are out of service:
// it skips those whose key is in adopted, and adds the others. Adopt is safe to repeat after any failure.
func (s *Store) Adopt(former *Store, adoptOutages func(adopted map[string]bool) error) error {
	slot := s.adoptionSlot(former)
	a := &adoption{Runs: map[string]bool{}, Outages: map[string]bool{}}
	if _, err := slot.Read(a); err != nil {
		return err
	}
	if a.Runs == nil || a.Outages == nil {
		return fmt.Errorf("%s is damaged", slot.Location())
	}
	hadRecords, runs, outages := a.Records, len(a.Runs), len(a.Outages)
	err := s.adoptRuns(former, a)
	if err == nil {
		err = adoptOutages(a.Outages)
	}
	if err == nil && !a.Records {
		a.Records, err = s.adoptRecords(former)
	}
	if a.Records != hadRecords || len(a.Runs) != runs || len(a.Outages) != outages {
		err = errors.Join(err, slot.Write(a))
	}
	if added := len(a.Runs) - runs; added > 0 && err == nil && s.bucket != nil {
		s.Inform(fmt.Sprintf("this machine's records of %s are now in %s", english.Plural(added, "run", ""), s.bucket.URL))
	}
	return err
}

func (s *Store) adoptRuns(former *Store, a *adoption) error {
	pinNames := map[string]bool{}
	running, err := s.RunsAt(s.RunsKey()).Adopt(former.runsFolder(former.RunsKey()), a.Runs, func(run *journal.Run) {
		a.Runs[run.ID] = true
		for _, h := range run.Hosts {
			pinNames[pinNameOf(h)] = true
		}
	})
	if len(pinNames) > 0 && s.bucket != nil { // if this fails, each is shared at the next login to its host
		_ = s.newTeamPins().do(&pinChange{share: slices.Collect(maps.Keys(pinNames))})
	}
	if len(running) > 0 && s.bucket != nil {
		s.Warn(fmt.Sprintf("run %s is still running on this machine without the bucket, so other machines do not see its locks",
			strings.Join(running, ", ")))
	}
	return err
}

func pinNameOf(h journal.Member) string {
	if address, port, err := net.SplitHostPort(h.Address); err == nil {
		machine := hostkey.Host{Address: address}
		machine.Port, _ = strconv.Atoi(port) // a wrong name only matches no pin
		return machine.PinName()
	}
	instance := providers.Instance{Driver: h.Driver, Account: h.Account, ID: h.ID}
	return instance.PinName()
}

// adoptRecords copies each caller's last run, and the schedule's records. It reports whether there were any.
func (s *Store) adoptRecords(former *Store) (found bool, _ error) {
	lastRuns, err := former.slotsUnder(former.lastRunsKey())
	if err != nil {
		return false, err
	}
	results, err := former.slotsUnder(former.jobResultsKey())
	if err != nil {
		return false, err
	}
	// An earlier release kept one last run for all callers.
	if last, err := (lastRunPointer{former}).Get(); err == nil && last.ID != "" {
		found = true
		_, err := s.ownLastRunSlot().WriteIf(&lastRun{Run: last.ID, Rollout: last.Rollout}, backend.NoVersion)
		if backend.IgnoreConflict(err) != nil {
			return false, err
		}
	}
	var copies errgroup.Group
	copies.SetLimit(s.Parallel())
	for _, from := range lastRuns {
		copies.Go(func() error { return copyIfAbsent(from, s.slot(s.lastRunsKey(), path.Base(from.key))) })
	}
	for _, from := range results {
		copies.Go(func() error { return copyIfLater(from, s.slot(s.jobResultsKey(), path.Base(from.key))) })
	}
	if err := copies.Wait(); err != nil {
		return false, err
	}
	// The clocks come last, since no job is due without them.
	if err := copyIfAbsent(former.Clocks(), s.Clocks()); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	return found || len(lastRuns)+len(results) > 0, nil
}

func copyIfAbsent(from, to Slot) error {
	object, err := from.backend.Get(from.key)
	if err != nil {
		return err
	}
	_, err = to.backend.Create(to.key, object.Content)
	return backend.IgnoreConflict(err)
}

// copyIfLater copies a job's result, unless another machine has brought a later one.
func copyIfLater(from, to Slot) error {
	var ours, theirs JobResult
	if found, _ := from.Read(&ours); !found {
		return nil // a damaged record is of no use in either place
	}
	version, err := to.ReadVersion(&theirs)
	if err != nil || !ours.Started.After(theirs.Started) {
		return err
	}
	_, err = to.WriteIf(&ours, version)
	return backend.IgnoreConflict(err)
}
