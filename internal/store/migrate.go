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

// namesInVersion1 returns every name that a fleet's records may be under. Version 1 used
// the path of a config folder's main file, if the config was given as that file.
func namesInVersion1(fleet string) []string {
	return []string{fleet, filepath.Join(fleet, "config.yaml"), filepath.Join(fleet, "config.yml")}
}

// oldKeys finds records of version 1, which knew an instance as NAME-INSTANCEID
// and a machine by its name. It goes by the id alone, because the name may have changed since.
type oldKeys[T any] struct {
	keys    target.Words
	records map[string][]T
}

// add files a record under its old key.
func (o *oldKeys[T]) add(key string, record T) {
	if o.records == nil {
		o.records = map[string][]T{}
	}
	o.keys.Add(key)
	o.records[key] = append(o.records[key], record)
}

// of returns a host's records.
func (o *oldKeys[T]) of(h *roster.Host) (records []T) {
	if h.Instance == nil {
		return o.records[h.Name]
	}
	for _, key := range o.keys.EndingIn(h.Instance.ID) {
		if h.HadKey(key) {
			records = append(records, o.records[key]...)
		}
	}
	return records
}

// lastRunV1 lists the hosts of the last run that were not ok, by their old keys.
type lastRunV1 struct {
	Failed []string `json:"failed,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

func (l lastRunV1) groups() map[string]journal.Group {
	groups := map[string]journal.Group{}
	for kind, names := range map[string][]string{"failed": l.Failed, "lost": l.Lost} {
		var keys oldKeys[string]
		for _, name := range names {
			keys.add(name, name)
		}
		groups[kind] = journal.Group{Names: names, Find: func(h *roster.Host) string { return cmp.Or(keys.of(h)...) }}
	}
	return groups
}

// newestLastRun returns the record of the last run that was written most recently, under any of the fleet's names.
func (s *Store) newestLastRun() Slot {
	newest := s.lastRunOf(s.runsName())
	var written time.Time
	for _, name := range namesInVersion1(s.runsName()) {
		slot := s.lastRunOf(name)
		if object, err := s.backend.Get(slot.key); err == nil && object.Modified.After(written) {
			newest = slot
			written = object.Modified
		}
	}
	return newest
}

// A jobResultV1 knew its host by an old key, and so was lost when the host was renamed.
type jobResultV1 struct {
	record.Header
	Host string `json:"host"`
	JobOutcome

	slot  Slot
	fleet string
}

// FormatVersion implements record.Record.
func (*jobResultV1) FormatVersion() int { return 1 }

// oldResults are all of a fleet's job results in version 1.
type oldResults struct {
	byHost     *oldKeys[*jobResultV1]
	unreadable []error
}

// readOldResults reads every record, because their keys are hashes of the hosts' names at the time.
func (s *Store) readOldResults() oldResults {
	results := oldResults{byHost: new(oldKeys[*jobResultV1])}
	for _, fleet := range namesInVersion1(s.fleet.Name) {
		for _, slot := range s.slotsUnder(scheduleKey(fleet) + "/last") {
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

// mergeInto gives result the outcome of any old record of its job and host that is more recent.
func (o oldResults) mergeInto(result *JobResult, h *roster.Host, skip func(error)) {
	for _, err := range o.unreadable {
		skip(err)
	}
	for _, old := range o.byHost.of(h) {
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

// pendingV1 is the same, under another key: it knew an instance by its id alone, and a machine by its name.
type pendingV1 struct{ pendingV2 }

// FormatVersion implements record.Record.
func (*pendingV1) FormatVersion() int { return 1 }

// An OldPendingHandler was recorded in the state folder. Pending handlers are now kept on their hosts.
type OldPendingHandler struct {
	Task string
	// Watch identifies the handler within its task, and Files are the paths that it watches.
	Watch string
	Files []string
}

var pendingStep = regexp.MustCompile(`^(.*?) (([/~].*) #\d+)$`)

// OldPendingHandlers returns those of a host. Call forget once they have been moved to the host.
func (s *Store) OldPendingHandlers(h *roster.Host) (handlers []OldPendingHandler, forget func() error, _ error) {
	var steps []string
	var slots []Slot
	for _, fleet := range namesInVersion1(s.fleet.Name) {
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
	for _, step := range append(steps, v2.Steps...) {
		if parts := pendingStep.FindStringSubmatch(step); parts != nil {
			handlers = append(handlers, OldPendingHandler{Task: parts[1], Watch: parts[2], Files: strings.Fields(parts[3])})
		}
	}
	return handlers, func() error { return removeAll(append(slots, slot)) }, nil
}
