package store

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// This file defines the location of every record that roster writes. docs/limits.md lists them for users, and the
// locations of older formats are in migrate.go. Never change a key: the records stored under it would be lost.

const (
	pinsKey       = "known_hosts"
	runnersPrefix = "claims/runners/"
	siteKey       = "buckets/site"
)

// bucketKey returns the key of something that this machine keeps about the store's bucket.
func (s *Store) bucketKey(name string) string {
	return "buckets/" + record.Key(s.bucket.URL.String()) + "/" + name
}

// fleetsLocalSlot returns the slot of a local record whose key depends on the fleet's name.
func (s *Store) fleetsLocalSlot(folder string, key func(FleetName) string) Slot {
	slot := s.localSlot(folder, key(s.fleet)+".json")
	if s.fleet.ByPath != nil {
		slot.keyByPath = s.localSlot(folder, key(*s.fleet.ByPath)+".json").key
	}
	return slot
}

// WorkingUser returns the slot that remembers which of a list of login users a host accepted.
func (s *Store) WorkingUser(host roster.Identity, users []string) Slot {
	return s.localSlot("users", record.HostKey(host, users...)+".json")
}

// ShellHistory returns the slot of the lines that the caller has typed in "roster shell" for this fleet.
func (s *Store) ShellHistory() Slot {
	return s.fleetsLocalSlot("shell-history", func(f FleetName) string { return record.Key(f.Name, s.Caller.Actor) })
}

// SyncSources returns the slot in which a sync keeps the last successful listing of each source.
func (s *Store) SyncSources(file, target string, providers []string) Slot {
	sorted := strings.Join(slices.Sorted(slices.Values(providers)), ",")
	return s.fleetsLocalSlot("sync", func(f FleetName) string { return record.Key(file, f.AsGiven, target, sorted) })
}

// SyncStamp returns the slot in which a sync records how it generated a file.
func (s *Store) SyncStamp(file string) Slot {
	return s.localSlot("sync-stamps", record.Key(file)+".json")
}

// runsName is the fleet name under which runs are recorded.
func (s *Store) runsName() string { return s.fleet.Name + s.fleet.Digest }

// RunsKey identifies the fleet's journals among those of all fleets. See [Store.RunsAt].
func (s *Store) RunsKey() string { return record.Key(s.runsName()) }

func runsPrefix(key string) string { return "runs/" + path.Base(path.Clean("/"+key)) + "/" }

func (s *Store) runsFolder(key string) string { return s.local.Where(runsPrefix(key)) }

func (s *Store) lastRunsKey() string { return "last-run/" + s.RunsKey() }

func (s *Store) ownLastRunSlot() Slot { return s.slot(s.lastRunsKey(), s.actorKey()+".json") }

// unrecordedRunKey returns the key of an empty local file, which exists if the caller's last run is not in the bucket.
func (s *Store) unrecordedRunKey() string {
	return s.bucketKey("unrecorded/" + record.Key(s.RunsKey(), s.actorKey()))
}

func (s *Store) lastRunSlot(fleet string) Slot { return s.slot("last-run", record.Key(fleet)+".json") }

func scheduleKey(fleet string) string { return "schedule/" + record.Key(fleet) }

// Clocks returns the slot in which the scheduler records when each job may next be due.
//
// A config folder and its main file have different slots. The main file alone may have fewer hosts and jobs, so a
// "schedule run" with only that file could otherwise make a "schedule run" with the folder believe that nothing is due.
func (s *Store) Clocks() Slot { return s.slot(scheduleKey(s.fleet.AsGiven), "clocks.json") }

// OtherClocks returns the slots like [Store.Clocks] of all other fleets, if this fleet's records depend on its path.
func (s *Store) OtherClocks() (slots []Slot) {
	if !s.isByPath() {
		return nil
	}
	fleets, _ := os.ReadDir(s.local.Where("schedule")) // there may be no such folder
	for _, fleet := range fleets {
		if slot := s.slot("schedule", fleet.Name(), "clocks.json"); slot.key != s.Clocks().key {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (s *Store) jobResultsKey() string { return scheduleKey(s.fleet.Name) + "/results" }

func (s *Store) jobResultSlot(host roster.Identity, job string) Slot {
	return s.slot(s.jobResultsKey(), record.HostKey(host, job)+".json")
}

// Claims returns the slot that says which hosts are locked or out of service. All fleets share it.
func (s *Store) Claims() Slot { return s.slot("claims", "claims.json") }

// LockedHosts returns the slot that lists the hosts of one lock.
func (s *Store) LockedHosts(lock string) Slot {
	return s.slot("claims", "locks", path.Base(lock)+".json")
}

// adoptionSlot returns the slot that says what this store has taken over from its [Store.Former] one.
func (s *Store) adoptionSlot(former *Store) Slot {
	place := "" // and not the state folder, which may be moved
	if s.bucket != nil {
		place = s.bucket.URL.String()
	}
	return s.localSlot("adopted", record.Key(place, s.RunsKey(), former.RunsKey(), former.fleet.AsGiven)+".json")
}
