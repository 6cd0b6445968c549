package claims

import (
	"cmp"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// migrate makes the first document, from the journals and job results of earlier releases.
func (t *Table) migrate() *Document {
	d := &Document{Runs: map[string]*Run{}}
	if t.store.IsShared() { // it takes over from the state folder, which is migrated first
		return d
	}
	killedJobs := t.store.OldKilledJobs()
	restoredAt := map[roster.Identity]time.Time{}
	for old := range t.store.OldRuns() {
		run := &Run{Summary: old.Summary, RunsKey: old.RunsKey, Job: killedJobs[old.ID]}
		run.Killed = run.Job != "" && !old.Running
		if s, err := store.SpecOf(old.Run); err == nil {
			run.Spec = s.ForRestore()
		}
		d.Runs[run.ID] = run
		for i, e := range old.Entries {
			member := old.Hosts[i]
			earlier := d.Host(member.Identity)
			switch {
			case e.Drained || e.Boot != "":
				d.addOldOutage(&Host{Member: member, Run: run.ID, Index: i, Since: old.Changed.UTC()}, OutageOf(run.ID, e))
			case e.Status() != sshrun.OK:
			case slices.Contains(old.Stages, journal.After), slices.Contains(old.Stages, journal.Before):
				d.RemoveHost(member.Identity)
				restoredAt[member.Identity] = old.Changed
			case earlier != nil && !earlier.Drained: // it was only down, and has let roster in since
				d.RemoveHost(member.Identity)
			}
		}
	}
	// A job's result outlasted its journal.
	for _, job := range t.store.OldJobOutages() {
		if d.Host(job.Host) != nil || restoredAt[job.Host].After(job.Started) {
			continue
		}
		id := cmp.Or(job.Run, "job-"+job.Job)
		if d.Runs[id] == nil {
			d.Runs[id] = &Run{Summary: journal.Summary{ID: id, Time: job.Started, Work: "job " + job.Job}}
			d.Runs[id].Spec.Work.Job = job.Job
		}
		member := journal.Member{Identity: job.Host, Name: cmp.Or(job.Host.Machine, job.Host.ID)}
		d.addOldOutage(&Host{Member: member, Run: id, Since: job.Started}, Outage{Drained: job.Drained, Down: job.Down})
	}
	d.dropUnusedRuns()
	return d
}

func (d *Document) addOldOutage(h *Host, outage Outage) {
	h.Outage = outage
	// Someone may have put the host back by hand, since nothing told them to use roster for that.
	h.PartlyDrained = h.Drained
	h.Boot = ""
	h.RebootTime = time.Time{}
	d.RemoveHost(h.Identity)
	d.Hosts = append(d.Hosts, h)
}
