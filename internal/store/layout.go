package store

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// This file defines the location of every record that roster writes. docs/limits.md lists them for users, and the
// locations of older formats are in migrate.go. Never change a key: the records stored under it would be lost.

const pinsKey = "known_hosts"

// WorkingUser returns the slot that remembers which of a list of login users a host accepted.
func (s *Store) WorkingUser(host roster.Identity, users []string) Slot {
	return s.slot("users", record.HostKey(host, users...)+".json")
}

// SyncSources returns the slot in which a sync keeps the last successful listing of each source.
func (s *Store) SyncSources(file, target string, providers []string) Slot {
	sorted := strings.Join(slices.Sorted(slices.Values(providers)), ",")
	return s.slot("sync", record.Key(file, s.fleet.AsGiven, target, sorted)+".json")
}

// SyncStamp returns the slot in which a sync records how it generated a file.
func (s *Store) SyncStamp(file string) Slot { return s.slot("sync-stamps", record.Key(file)+".json") }

// runsName is the fleet name under which runs are recorded.
func (s *Store) runsName() string { return s.fleet.Name + s.fleet.Digest }

func (s *Store) runsFolder() string { return filepath.Join(s.dir, "runs", record.Key(s.runsName())) }

func (s *Store) lastRunSlot(fleet string) Slot { return s.slot("last-run", record.Key(fleet)+".json") }

func scheduleKey(fleet string) string { return "schedule/" + record.Key(fleet) }

// Clocks returns the slot in which the scheduler records when each job may next be due.
//
// A config folder and its main file have different slots. The main file alone may have fewer hosts and jobs, so a
// "schedule run" with only that file could otherwise make a "schedule run" with the folder believe that nothing is due.
func (s *Store) Clocks() Slot { return s.slot(scheduleKey(s.fleet.AsGiven), "clocks.json") }

func (s *Store) jobResultSlot(host roster.Identity, job string) Slot {
	return s.slot(scheduleKey(s.fleet.Name), "results", record.HostKey(host, job)+".json")
}

// JobsInProgress returns the slot that records a scheduled rollout until it ends.
func (s *Store) JobsInProgress(run string) Slot {
	return s.slot(scheduleKey(s.fleet.Name), "underway", run+".json")
}

// AllJobsInProgress returns the slots of the scheduled rollouts that have not ended.
func (s *Store) AllJobsInProgress() []Slot {
	return s.slotsUnder(scheduleKey(s.fleet.Name) + "/underway")
}

func (s *Store) scheduleLockPath(fleet string, parts ...string) string {
	return filepath.Join(s.dir, scheduleKey(fleet), filepath.Join(parts...))
}
