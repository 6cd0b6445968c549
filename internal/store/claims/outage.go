package claims

import (
	"time"

	"github.com/cloudroster/roster/internal/store/journal"
)

// An Outage says why a host is out of service. The zero value means that it is in service.
type Outage struct {
	// Stage is the last stage that the host entered.
	Stage journal.Stage `json:"stage,omitempty"`

	// Drained is set from the start of the drain or the before hook until the host is restored.
	// PartlyDrained is set too if the host may be serving, so that it must be drained again before any work.
	Drained       bool `json:"drained,omitempty"`
	PartlyDrained bool `json:"partly_drained,omitempty"`
	// Unhealthy is set if a health check, or the check of Units, has not passed.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Units are the systemd units that must not have failed when the host is put back.
	Units []string `json:"units,omitempty"`
	// Down is set if a reboot may have begun, and the host has not been seen since.
	Down bool `json:"down,omitempty"`
	// Unrecorded is set if the run's disk was full, so that its journal may not have the host's last stages.
	Unrecorded bool `json:"unrecorded,omitempty"`

	// The rest are things that may still be happening, and that the next run must wait for.

	// Boot is the boot id from before a reboot that was sent at RebootTime, and that nobody has waited for.
	Boot       string    `json:"boot,omitempty"`
	RebootTime time.Time `json:"reboot_time,omitzero"`
	// Mark labels the processes of work that was lost.
	Mark string `json:"mark,omitempty"`
	// Hook names a hook that outlived its roster. See [journal.Entry.HookName].
	Hook string `json:"hook,omitempty"`
	// HookSite says where that hook was started. See [store.Store.Site].
	HookSite string `json:"hook_site,omitempty"`
}

// OutageOf returns the outage that a host is left in if e is its last entry in a run.
func OutageOf(run string, e journal.Entry) Outage {
	o := Outage{
		Stage:         e.Stage,
		Drained:       e.Drained,
		PartlyDrained: e.PartlyDrained,
		Unhealthy:     e.Unhealthy,
		Units:         e.Units,
		Down:          e.Boot != "",
	}
	cutShort := e.Result == nil || e.Paused
	if o.Down && cutShort {
		o.Boot = e.Boot
		o.RebootTime = e.Time
	}
	if e.WorkMayBeRunning() {
		o.Mark = e.Mark
	}
	if e.InHook() && !e.Passed && e.Result == nil {
		o.Hook = e.HookName(run)
		o.HookSite = e.Site
	}
	return o
}

// stamped returns the outage with a time for its reboot. An entry has none until it is read from the journal.
func (o Outage) stamped(now time.Time) Outage {
	if o.Boot != "" && o.RebootTime.IsZero() {
		o.RebootTime = now
	}
	return o
}

// Exists reports whether the host is out of service.
func (o Outage) Exists() bool { return len(o.Reasons()) > 0 }

// OnlyAwaitsWork reports whether the host is back in service as soon as its lost work has ended.
func (o Outage) OnlyAwaitsWork() bool { return o.Mark != "" && len(o.Reasons()) == 1 }

// Reasons describes the outage, as in "drained" and "unhealthy".
func (o Outage) Reasons() (reasons []string) {
	add := func(holds bool, reason string) {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	add(o.Drained, "drained")
	add(o.Down, "down")
	add(o.Unhealthy, "unhealthy")
	add(o.Mark != "", "work may be running")
	add(o.Hook != "", "hook may be running")
	return reasons
}
