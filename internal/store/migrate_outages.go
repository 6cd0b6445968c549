package store

import (
	"iter"
	"os"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// Earlier releases had no record of the hosts that are out of service. This file finds them in what those releases stored.

// An OldRun is the journal of a run by an earlier release.
type OldRun struct {
	*journal.Run
	// RunsKey is the argument of [Store.RunsAt] that holds it.
	RunsKey string
}

// OldRuns yields the runs of every fleet, the oldest first. It leaves out those that cannot be read,
// and those before the first run in which any host was not ok.
func (s *Store) OldRuns() iter.Seq[OldRun] {
	type stored struct {
		journal.Listed
		runsKey string
	}
	var all []stored
	fleets, _ := os.ReadDir(s.local.Where("runs")) // there may be no such folder
	for _, fleet := range fleets {
		runs, _ := s.RunsAt(fleet.Name()).List(func(error) {})
		for _, run := range runs {
			if run.Actor == "" {
				all = append(all, stored{run, fleet.Name()})
			}
		}
	}
	slices.SortFunc(all, func(a, b stored) int { return a.Time.Compare(b.Time) })
	for len(all) > 0 && !all[0].Unfinished() {
		all = all[1:]
	}
	return func(yield func(OldRun) bool) {
		for _, listed := range all {
			run, err := s.RunsAt(listed.runsKey).Read(listed.ID)
			if err == nil && !yield(OldRun{run, listed.runsKey}) {
				return
			}
		}
	}
}

// An OldJobOutage is the part of a job's result that said whether the job had left its host out of service.
type OldJobOutage struct {
	record.Header
	Host    roster.Identity `json:"host"`
	Job     string          `json:"job"`
	Run     string          `json:"run"`
	Started time.Time       `json:"started"`
	Drained bool            `json:"drained"`
	Down    bool            `json:"down"`
}

// FormatVersion implements record.Record.
func (*OldJobOutage) FormatVersion() int { return 2 }

// OldJobOutages returns the results of every fleet's jobs that say that the host is drained or down.
func (s *Store) OldJobOutages() (outages []OldJobOutage) {
	for _, slot := range s.oldScheduleSlots("results") {
		var outage OldJobOutage
		if found, _ := slot.Read(&outage); found && (outage.Drained || outage.Down) {
			outages = append(outages, outage)
		}
	}
	return outages
}

// oldJobInProgress was stored from the start of a scheduled rollout until its end.
type oldJobInProgress struct {
	record.Header
	Job string `json:"job"`
	Run string `json:"run"`
}

// FormatVersion implements record.Record.
func (*oldJobInProgress) FormatVersion() int { return 1 }

// OldKilledJobs returns, by the id of the run, the names of the scheduled rollouts that never ended.
func (s *Store) OldKilledJobs() map[string]string {
	jobs := map[string]string{}
	for _, slot := range s.oldScheduleSlots("underway") {
		var job oldJobInProgress
		if found, _ := slot.Read(&job); found {
			jobs[job.Run] = job.Job
		}
	}
	return jobs
}

func (s *Store) oldScheduleSlots(folder string) (slots []Slot) {
	fleets, _ := os.ReadDir(s.local.Where("schedule")) // there may be no such folder
	for _, fleet := range fleets {
		listed, _ := s.slotsUnder("schedule/" + fleet.Name() + "/" + folder) // they could not be read either
		slots = append(slots, listed...)
	}
	return slots
}
