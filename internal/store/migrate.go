package store

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// This file reads the formats that earlier releases wrote.
// The frozen transcripts in testdata/script have a sample of each.

// fleetNamesV1 returns every name under which a fleet's records may be stored. If the config was given as the main file
// of a folder, format version 1 named the fleet after that file and not after the folder.
func fleetNamesV1(fleet string) []string {
	return []string{fleet, filepath.Join(fleet, "config.yaml"), filepath.Join(fleet, "config.yml")}
}

// A hostIndexV1 finds records in format version 1, whose host key was NAME-INSTANCEID for an instance and the name for
// a machine. It matches an instance by its id alone, because the instance may have been renamed since.
type hostIndexV1[T any] struct {
	keys    target.Words
	records map[string][]T
}

// add indexes a record under its version 1 host key.
func (x *hostIndexV1[T]) add(key string, record T) {
	if x.records == nil {
		x.records = map[string][]T{}
	}
	x.keys.Add(key)
	x.records[key] = append(x.records[key], record)
}

// find returns a host's records.
func (x *hostIndexV1[T]) find(h *roster.Host) (records []T) {
	if h.Instance == nil {
		return x.records[h.Name]
	}
	for _, key := range x.keys.EndingIn(h.Instance.ID) {
		if h.HadKey(key) {
			records = append(records, x.records[key]...)
		}
	}
	return records
}

// lastRunV1 lists the hosts of the last run that were not ok, by their version 1 host keys.
type lastRunV1 struct {
	Failed []string `json:"failed,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

func (l lastRunV1) groups() map[string]journal.Group {
	return map[string]journal.Group{
		"failed": groupV1(l.Failed),
		"lost":   groupV1(l.Lost),
	}
}

func groupV1(hostKeys []string) journal.Group {
	var index hostIndexV1[string]
	for _, key := range hostKeys {
		index.add(key, key)
	}
	return journal.Group{
		Names: hostKeys,
		Find:  func(h *roster.Host) string { return cmp.Or(index.find(h)...) },
	}
}

// newestLastRun returns the slot of the most recently written last-run record: the caller's own, or
// one that an earlier release kept under any of the fleet's names.
func (s *Store) newestLastRun() Slot {
	if !s.isByPath() {
		return s.ownLastRunSlot()
	}
	newest := s.lastRunSlot(s.runsName())
	var written time.Time
	slots := []Slot{s.ownLastRunSlot()}
	for _, name := range fleetNamesV1(s.runsName()) {
		slots = append(slots, s.lastRunSlot(name))
	}
	for _, slot := range slots {
		if object, err := s.shared.Get(slot.key); err == nil && object.Modified.After(written) {
			newest = slot
			written = object.Modified
		}
	}
	return newest
}

// readSharedLastRun reads the one last run that earlier releases kept for all of a fleet's users.
// It ignores the record if its journal names another user.
func (s *Store) readSharedLastRun(slot Slot, last *lastRun) (found bool, err error) {
	if found, err = slot.Read(last); !found || last.Run != filepath.Base(last.Run) {
		return found, err
	}
	run, err := s.RunsAt(s.RunsKey()).Read(last.Run)
	if err != nil {
		return true, nil //nolint:nilerr // the caller reads the journal again, and reports the error
	}
	if run.Rollout {
		last.Rollout = last.Run
	}
	// A run with no "as" was made by the owner of the state folder, whatever that account is called now.
	actor, _, underSudo := strings.Cut(run.User, " as ")
	isOwn := actor == s.Caller.Actor || !underSudo && s.Caller.Actor == s.Caller.User
	if !isOwn {
		*last = lastRun{}
	}
	return isOwn, nil
}

// A jobResultV1 is a job result in format version 1. Its key included the host's name, so renaming a host lost it.
type jobResultV1 struct {
	record.Header
	Host string `json:"host"`
	JobOutcome

	slot  Slot
	fleet string
}

// FormatVersion implements record.Record.
func (*jobResultV1) FormatVersion() int { return 1 }

// jobResultsV1 holds all of a fleet's job results in format version 1.
type jobResultsV1 struct {
	byHost     *hostIndexV1[*jobResultV1]
	unreadable []error
}

// readJobResultsV1 reads every result. It cannot look one up, because the key is a hash of the host's name at the time.
func (s *Store) readJobResultsV1() jobResultsV1 {
	results := jobResultsV1{byHost: new(hostIndexV1[*jobResultV1])}
	for _, fleet := range fleetNamesV1(s.fleet.Name) {
		slots, _ := s.slotsUnder(scheduleKey(fleet) + "/last") // records that cannot be listed could not be read either
		for _, slot := range slots {
			old := &jobResultV1{slot: slot, fleet: fleet}
			if _, err := slot.Read(old); err != nil {
				results.unreadable = append(results.unreadable, err)
				continue
			}
			results.byHost.add(old.Host, old)
		}
	}
	return results
}

// mergeInto finds the version 1 records of the same job and host as result, and notes that result replaces them.
// If one of them is more recent than result, result takes its outcome.
func (r jobResultsV1) mergeInto(result *JobResult, h *roster.Host, skip func(error)) {
	for _, err := range r.unreadable {
		skip(err)
	}
	for _, old := range r.byHost.find(h) {
		if old.Job != result.Job {
			continue
		}
		result.replaces = append(result.replaces, old.slot)
		if old.Started.After(result.Started) {
			result.JobOutcome = old.JobOutcome
			result.Mark = record.Key(old.fleet, old.Host, old.Job)
		}
	}
}

// pendingV2 lists each of a host's pending handlers as "ENV/TASK WATCH".
type pendingV2 struct {
	record.Header
	Steps []string `json:"steps"`
}

// FormatVersion implements record.Record.
func (*pendingV2) FormatVersion() int { return 2 }

// pendingV1 has the same content as pendingV2, under another key: an instance's id alone, or a machine's name.
type pendingV1 struct{ pendingV2 }

// FormatVersion implements record.Record.
func (*pendingV1) FormatVersion() int { return 1 }

// An OldPendingHandler is a pending handler that an earlier release recorded in the state folder.
// This release keeps pending handlers on their hosts.
type OldPendingHandler struct {
	Task string
	// Watch identifies the handler within its task, and Files are the paths that it watches.
	Watch string
	Files []string
}

// pendingStep splits a step such as "base/nginx /etc/nginx.conf #1" into its Task, Watch and Files.
var pendingStep = regexp.MustCompile(`^(.*?) (([/~].*) #\d+)$`)

// OldPendingHandlers returns the pending handlers that earlier releases recorded for a host.
// Once they have been moved to the host, call forget to remove the records.
func (s *Store) OldPendingHandlers(h *roster.Host) (handlers []OldPendingHandler, forget func() error, err error) {
	s = s.byPath()
	var steps []string
	var slots []Slot
	for _, fleet := range fleetNamesV1(s.fleet.Name) {
		var v1 pendingV1
		slot := s.slot("due", record.Key(fleet, cmp.Or(h.InstanceID(), h.Name))+".json")
		if _, err := slot.Read(&v1); err != nil {
			return nil, nil, err
		}
		steps = append(steps, v1.Steps...)
		slots = append(slots, slot)
	}
	var v2 pendingV2
	slot := s.slot("owed", record.HostKey(h.Identity(), s.fleet.Name)+".json")
	if _, err := slot.Read(&v2); err != nil {
		return nil, nil, err
	}
	steps = append(steps, v2.Steps...)
	slots = append(slots, slot)

	for _, step := range steps {
		if parts := pendingStep.FindStringSubmatch(step); parts != nil {
			handlers = append(handlers, OldPendingHandler{
				Task:  parts[1],
				Watch: parts[2],
				Files: strings.Fields(parts[3]),
			})
		}
	}
	return handlers, func() error { return removeAll(slots) }, nil
}
