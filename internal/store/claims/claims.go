// Package claims records which hosts are locked, being worked on, or out of service.
//
// All fleets that use one state share one [Document], which is replaced in one step. A rollout takes a [Lock] on its
// hosts when it starts. It then records each host in the document before it works on it, and removes the record when
// the host is back in service. A lock ends with its runner, but a host's record never expires.
//
// The document stays small, because it is written twice for each host. A lock's list of hosts is a record of its own,
// and a host's progress through its stages is in the run's journal. If a process dies, the next reader copies the
// state of the hosts that it was working on from that journal.
package claims

import (
	"maps"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// A Document is the state of all claims at one moment.
type Document struct {
	record.Header
	// Serial grows with each write, so that no two versions have the same content.
	Serial int64 `json:"serial"`
	// Runs holds the runs that are in progress, or that have left a host out of service, by their id.
	Runs map[string]*Run `json:"runs"`
	// Hosts holds the hosts that a rollout is working on, or has left out of service.
	Hosts []*Host `json:"hosts"`
	// Jobs holds the scheduled jobs that are running on a host, apart from rollouts.
	Jobs []Job `json:"jobs,omitempty"`

	// Writes holds the ids of the latest writes, so that a writer whose reply was lost can tell that it succeeded.
	Writes []string `json:"writes,omitempty"`

	// version is the backend's, and now is the time by its clock when the document was read or is to be changed.
	version string
	now     time.Time
	// endedLocks are the locks whose lists of hosts can be deleted once the document is stored.
	endedLocks []string
}

// FormatVersion implements record.Record.
func (*Document) FormatVersion() int { return 1 }

// A Run is the holder of a lock, or the run that left a host out of service.
type Run struct {
	journal.Summary
	// Fleet is the name of the run's fleet. RunsKey locates its journal, and is "" if it has none.
	Fleet   string `json:"fleet,omitempty"`
	RunsKey string `json:"runs_key,omitempty"`
	// Job is set if a schedule started the run.
	Job string `json:"job,omitempty"`
	// Spec holds what is needed to put a host back: the hooks, the health check, and how to log in.
	Spec spec.Spec `json:"spec"`

	// Lock is the id of the lock that the run holds, and Runner stands for its process. Both are "" once it has ended.
	Lock   string `json:"lock,omitempty"`
	Runner string `json:"runner,omitempty"`
	// Groups holds the ids of the load balancers' groups that the run has locked too.
	Groups []string `json:"groups,omitempty"`
	// Shared is set for a call of "schedule run". Its lock lists the jobs that it has started, and keeps nobody out.
	Shared bool `json:"shared,omitempty"`
	// Stop asks the run to start no more hosts.
	Stop bool `json:"stop,omitempty"`
	// Killed is set if a schedule started the run, its process died, and nobody has been told yet.
	Killed bool `json:"killed,omitempty"`
}

// IsLive reports whether a process is working on the run.
func (r *Run) IsLive() bool { return r.Lock != "" }

// HasHooksOf reports whether the run has the same hooks as s.
func (r *Run) HasHooksOf(s *spec.Spec) bool {
	if r.Spec.Rollout == (spec.Rollout{}) && r.Spec.Work.Job != "" { // only the job's name is left of an earlier release's run
		return r.Spec.Work.Job == s.Work.Job
	}
	return r.Spec.HasHooksOf(s)
}

// A Host is the record of a host that is being worked on, or is out of service.
type Host struct {
	journal.Member
	// Source is where the instance was listed.
	Source roster.Source `json:"source,omitzero"`
	// Run is the id of the run that is responsible for the host, and Index is the host's index in its journal.
	Run   string `json:"run"`
	Index int    `json:"index"`
	// EarlierRuns are the runs that were responsible for the same outage before, oldest first.
	EarlierRuns []string `json:"earlier_runs,omitempty"`
	// Since is when the host went out of service, or when work on it began.
	Since time.Time `json:"since"`
	// Working is set while that run takes the host through its stages. The journal then has its latest state.
	Working bool `json:"working,omitempty"`
	// InBucket is set in a state folder once a bucket has taken the record over.
	InBucket bool `json:"in_bucket,omitempty"`
	Outage
	// Changes are what --drain has done to the cloud for the host. Only this record has them, so they pass from run to
	// run until the host is no longer drained.
	Changes *drain.Changes `json:"changes,omitempty"`
}

// maxEarlierRuns keeps a job that fails on a host every night from growing the document.
const maxEarlierRuns = 10

// Runs returns the ids of the runs that have been responsible for the host since it was last in service.
func (h *Host) Runs() []string { return append(slices.Clone(h.EarlierRuns), h.Run) }

// inherit makes h continue the outage of the host's earlier record.
func (h *Host) inherit(earlier *Host) {
	h.Since = earlier.Since
	h.Changes = earlier.Changes
	h.EarlierRuns = slices.DeleteFunc(earlier.Runs(), func(id string) bool { return id == h.Run })
	if len(h.EarlierRuns) > maxEarlierRuns {
		h.EarlierRuns = slices.Delete(h.EarlierRuns, 1, 2) // the first is the run that took the host out of service
	}
}

// A Job is a scheduled job that is running on a host.
type Job struct {
	journal.Member
	Job   string    `json:"job"`
	Run   string    `json:"run"`
	Since time.Time `json:"since"`
	// Mark labels the job's processes on the host, unless it is "".
	Mark string `json:"mark,omitempty"`
	// Lost is set if roster no longer watches the job, and did not see it end. Only the host can tell whether it has.
	Lost bool `json:"lost,omitempty"`
}

func (j Job) isSame(other Job) bool { return j.Identity == other.Identity && j.Job == other.Job }

// lostJobLimit is how long a lost job is remembered, for a host that no later run visits.
const lostJobLimit = 7 * 24 * time.Hour

// endJobs ends the records of the jobs that match. Any that may be running is kept as lost, if it can be found again.
func (d *Document) endJobs(match func(Job) bool, mayBeRunning bool) {
	var kept []Job
	for _, job := range d.Jobs {
		ends := match(job)
		job.Lost = job.Lost || ends
		isWorthKeeping := (mayBeRunning || !ends) && job.Mark != "" && d.now.Sub(job.Since) < lostJobLimit
		if !job.Lost || isWorthKeeping {
			kept = append(kept, job)
		}
	}
	d.Jobs = kept
}

// Host returns the record of a host, or nil if it is in service and nobody is working on it.
func (d *Document) Host(id roster.Identity) *Host {
	for _, h := range d.Hosts {
		if h.Identity == id {
			return h
		}
	}
	return nil
}

// RemoveHost removes a host's record from this copy of the document. [Table.Forget] removes the stored one.
func (d *Document) RemoveHost(id roster.Identity) {
	d.Hosts = slices.DeleteFunc(d.Hosts, func(h *Host) bool { return h.Identity == id })
}

// endWork makes a host that was being worked on either free or out of service.
func (d *Document) endWork(h *Host, outage Outage) {
	h.Working = false
	h.Outage = outage.stamped(d.now)
	if !outage.Drained {
		h.Changes = nil
	}
	if !outage.Exists() {
		d.RemoveHost(h.Identity)
	}
}

// dropUnusedRuns removes the runs that have ended, and that no host refers to.
func (d *Document) dropUnusedRuns() {
	used := map[string]bool{}
	for _, h := range d.Hosts {
		for _, id := range h.Runs() {
			used[id] = true
		}
	}
	maps.DeleteFunc(d.Runs, func(id string, r *Run) bool { return !r.IsLive() && !r.Killed && !used[id] })
}
