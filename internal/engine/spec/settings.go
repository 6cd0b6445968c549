package spec

import "strings"

// A Setting is one field of a [Rollout]. It is a flag of the commands that work on many hosts, and a key of a job.
type Setting struct {
	// Key is the job's key. The flag has dashes for its underscores.
	Key string
	// Usage is the flag's help. The word in backquotes names its value.
	Usage string
	// Of returns the field in one rollout.
	Of func(*Rollout) Value
	// ForChanges is set if only work that changes hosts can have the setting.
	ForChanges bool
}

// Flag returns the name of the setting's flag.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Key, "_", "-") }

// Settings are in the order in which a job's file has them. A new one needs only a field and an entry here.
var Settings = []Setting{
	{
		Key:   "canary",
		Usage: "start with a wave of `N` hosts, and stop if one fails",
		Of:    func(r *Rollout) Value { return (*count)(&r.Canary) },
	},
	{
		Key:   "batch",
		Usage: "hosts in each wave (default 1 with --before or a reboot)",
		Of:    func(r *Rollout) Value { return &r.Batch },
	},
	{
		Key:   "batch_by",
		Usage: "let no wave mix values of `FACT`, such as zone",
		Of:    func(r *Rollout) Value { return (*text)(&r.BatchBy) },
	},
	{
		Key:   "pause",
		Usage: "`TIME` between waves",
		Of:    func(r *Rollout) Value { return &r.Pause },
	},
	{
		Key:   "max_fail",
		Usage: "start no more hosts once more than this many are not ok (default 0 with waves)",
		Of:    func(r *Rollout) Value { return &r.MaxFail },
	},
	{
		Key:   "health",
		Usage: "after the work, retry `COMMAND` on the host until it passes",
		Of:    func(r *Rollout) Value { return (*text)(&r.Health) },
	},
	{
		Key:   "health_timeout",
		Usage: "`TIME` to keep trying --health (default 1m)",
		Of:    func(r *Rollout) Value { return &r.HealthTimeout },
	},
	{
		Key:        "before",
		Usage:      "run `COMMAND` on this machine before each host, to drain it",
		Of:         func(r *Rollout) Value { return (*text)(&r.Before) },
		ForChanges: true,
	},
	{
		Key:        "after",
		Usage:      "run `COMMAND` on this machine once a host is ok, to put it back",
		Of:         func(r *Rollout) Value { return (*text)(&r.After) },
		ForChanges: true,
	},
	{
		Key:        "reboot",
		Usage:      "reboot each host after the work, and wait until it is back",
		Of:         func(r *Rollout) Value { return (*toggle)(&r.Reboot) },
		ForChanges: true,
	},
	{
		Key:        "reboot_if",
		Usage:      "reboot only the hosts where `COMMAND` passes",
		Of:         func(r *Rollout) Value { return (*text)(&r.RebootIf) },
		ForChanges: true,
	},
	{
		Key:        "reboot_command",
		Usage:      "reboot with `COMMAND`, as root (default shutdown -r now)",
		Of:         func(r *Rollout) Value { return (*text)(&r.RebootCommand) },
		ForChanges: true,
	},
	{
		Key:        "reboot_timeout",
		Usage:      "`TIME` for a host to go down and come back (default 10m)",
		Of:         func(r *Rollout) Value { return &r.RebootTimeout },
		ForChanges: true,
	},
}

// Texts returns the settings that are set, by their keys.
func (r Rollout) Texts() map[string]string {
	texts := map[string]string{}
	for _, setting := range Settings {
		if text := setting.Of(&r).String(); text != "" {
			texts[setting.Key] = text
		}
	}
	return texts
}
