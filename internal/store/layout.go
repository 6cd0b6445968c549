package store

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// This file has the place of every record that roster writes. docs/limits.md lists them for users,
// and the places of older formats are in migrate.go. No key may change, or stored records would be lost.

const pinsKey = "known_hosts"

// WorkingUser is where the user that a host let in is remembered, for one list of users to try.
func (s *Store) WorkingUser(host roster.Identity, users []string) Slot {
	return s.slot("users", record.HostKey(host, users...)+".json")
}

// SyncSources is where a sync keeps each source's last good instances.
func (s *Store) SyncSources(file, target string, providers []string) Slot {
	sorted := strings.Join(slices.Sorted(slices.Values(providers)), ",")
	return s.slot("sync", record.Key(file, s.fleet.AsGiven, target, sorted)+".json")
}

// SyncStamp is where a sync notes how it made a file.
func (s *Store) SyncStamp(file string) Slot { return s.slot("sync-stamps", record.Key(file)+".json") }

func (s *Store) runsName() string { return s.fleet.Name + s.fleet.Digest }

func (s *Store) runsFolder() string { return filepath.Join(s.dir, "runs", record.Key(s.runsName())) }

func (s *Store) lastRunOf(fleet string) Slot { return s.slot("last-run", record.Key(fleet)+".json") }

func scheduleKey(fleet string) string { return "schedule/" + record.Key(fleet) }

// Clocks is where the scheduler notes when each job may next be due. It differs for a config folder
// and for its main file, so that a tick with the file alone cannot tell the folder's ticks that nothing is due.
func (s *Store) Clocks() Slot { return s.slot(scheduleKey(s.fleet.AsGiven), "clocks.json") }

func (s *Store) jobResultOf(host roster.Identity, job string) Slot {
	return s.slot(scheduleKey(s.fleet.Name), "results", record.HostKey(host, job)+".json")
}

// JobsInProgress is where a scheduled rollout is noted until it ends.
func (s *Store) JobsInProgress(run string) Slot {
	return s.slot(scheduleKey(s.fleet.Name), "underway", run+".json")
}

// AllJobsInProgress returns the places of the scheduled rollouts that have not ended.
func (s *Store) AllJobsInProgress() []Slot {
	return s.slotsUnder(scheduleKey(s.fleet.Name) + "/underway")
}

func (s *Store) scheduleLock(fleet string, parts ...string) string {
	return filepath.Join(s.dir, scheduleKey(fleet), filepath.Join(parts...))
}
