package spec

import "strings"

// A Setting describes one field of a [Rollout]. Each is both a flag of the commands that work on many hosts,
// and a key of a scheduled job.
type Setting struct {
	// Key is the name in a job's YAML, such as "batch_by". The flag has dashes instead: --batch-by.
	Key string
	// Usage is the flag's help text. The word in backquotes is the placeholder for its value.
	Usage string
	// Field returns the setting's field in the given rollout.
	Field func(*Rollout) Value
	// ForChanges is set if the setting applies only to work that changes hosts.
	ForChanges bool
}

// Flag returns the name of the setting's flag.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Key, "_", "-") }

// Settings lists every setting, in the order in which they are written to a job's file.
// To add a setting, add a field to [Rollout] and an entry here.
var Settings = []Setting{
	{
		Key:   "canary",
		Usage: "start with a wave of `N` hosts, and stop if one fails",
		Field: func(r *Rollout) Value { return (*intValue)(&r.Canary) },
	},
	{
		Key:   "batch",
		Usage: "hosts in each wave (default 1 with a drain, a reboot or patch)",
		Field: func(r *Rollout) Value { return &r.Batch },
	},
	{
		Key:   "batch_by",
		Usage: "let no wave mix values of `FACT`, such as zone",
		Field: func(r *Rollout) Value { return (*stringValue)(&r.BatchBy) },
	},
	{
		Key:   "pause",
		Usage: "`TIME` between waves",
		Field: func(r *Rollout) Value { return &r.Pause },
	},
	{
		Key:   "max_fail",
		Usage: "start no more hosts once more than this many are not ok (default 0 with waves)",
		Field: func(r *Rollout) Value { return &r.MaxFail },
	},
	{
		Key:   "until",
		Usage: "start no host after this `TIME`: a duration, or a time of day such as 05:00",
		Field: func(r *Rollout) Value { return &r.Until },
	},
	{
		Key:   "health",
		Usage: "after the work, retry `COMMAND` on the host until it passes",
		Field: func(r *Rollout) Value { return (*stringValue)(&r.Health) },
	},
	{
		Key:   "health_timeout",
		Usage: "`TIME` to keep trying --health (default 1m)",
		Field: func(r *Rollout) Value { return &r.HealthTimeout },
	},
	{
		Key:   "health_for",
		Usage: "`TIME` for which --health must keep passing",
		Field: func(r *Rollout) Value { return &r.HealthFor },
	},
	{
		Key:        "drain",
		Usage:      "take each host out of its load balancers first, and put it back afterwards",
		Field:      func(r *Rollout) Value { return (*boolValue)(&r.Drain) },
		ForChanges: true,
	},
	{
		Key:        "allow_outage",
		Usage:      "let --drain take the last healthy member of a group",
		Field:      func(r *Rollout) Value { return (*boolValue)(&r.AllowOutage) },
		ForChanges: true,
	},
	{
		Key:        "adjust_group",
		Usage:      "let --drain lower an Auto Scaling group's MinSize and suspend AZRebalance, and restore both",
		Field:      func(r *Rollout) Value { return (*boolValue)(&r.AdjustGroup) },
		ForChanges: true,
	},
	{
		Key:        "before",
		Usage:      "run `COMMAND` on this machine before each host, to drain it",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.Before) },
		ForChanges: true,
	},
	{
		Key:        "after",
		Usage:      "run `COMMAND` on this machine once a host is ok, to put it back",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.After) },
		ForChanges: true,
	},
	{
		Key:        "reboot",
		Usage:      "reboot each host after the work, and wait until it is back",
		Field:      func(r *Rollout) Value { return (*boolValue)(&r.Reboot) },
		ForChanges: true,
	},
	{
		Key:        "reboot_if",
		Usage:      "reboot only the hosts where `COMMAND` passes",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.RebootIf) },
		ForChanges: true,
	},
	{
		Key:        "reboot_command",
		Usage:      "reboot with `COMMAND`, as root (default shutdown -r now)",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.RebootCommand) },
		ForChanges: true,
	},
	{
		Key:        "reboot_timeout",
		Usage:      "`TIME` for a host to go down and come back (default 10m)",
		Field:      func(r *Rollout) Value { return &r.RebootTimeout },
		ForChanges: true,
	},
	{
		Key:        "lock_wait",
		Usage:      "wait this `TIME` if another rollout has locked a host",
		Field:      func(r *Rollout) Value { return &r.LockWait },
		ForChanges: true,
	},
	{
		Key:        "reason",
		Usage:      "keep `TEXT` with the run, to say why it was made",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.Reason) },
		ForChanges: true,
	},
	{
		Key:        "on_finish",
		Usage:      "run `COMMAND` on this machine when the run ends, with its summary as JSON on stdin",
		Field:      func(r *Rollout) Value { return (*stringValue)(&r.OnFinish) },
		ForChanges: true,
	},
}

// Override replaces each setting of r that is set in other.
func (r *Rollout) Override(other Rollout) {
	for _, setting := range Settings {
		if text := setting.Field(&other).String(); text != "" {
			_ = setting.Field(r).Set(text) // other has accepted it
		}
	}
}

// Texts returns the value of each setting that is set, as text, by its key.
func (r Rollout) Texts() map[string]string {
	texts := map[string]string{}
	for _, setting := range Settings {
		if text := setting.Field(&r).String(); text != "" {
			texts[setting.Key] = text
		}
	}
	return texts
}
