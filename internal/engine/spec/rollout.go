package spec

import (
	"errors"
	"fmt"

	"github.com/cloudroster/roster/internal/base/shellsyntax"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/roster"
)

// A Rollout says how the hosts are split into waves, and what is done before and after the work on each host.
type Rollout struct {
	Waves
	Stages
	// LockWait is how long to wait for another rollout's lock.
	LockWait Duration `json:"lock_wait,omitempty"`
	// Reason says why the run is made.
	Reason string `json:"reason,omitempty"`
	// OnFinish is a local command that is given the run's summary.
	OnFinish string `json:"on_finish,omitempty"`
}

// Waves say which hosts start together.
type Waves struct {
	Canary  int         `json:"canary,omitempty"`
	Batch   units.Share `json:"batch,omitzero"`
	BatchBy string      `json:"batch_by,omitempty"`
	Pause   Duration    `json:"pause,omitempty"`
	MaxFail units.Share `json:"max_fail,omitzero"`
	Until   Deadline    `json:"until,omitempty"`
}

// Stages are the steps before and after the work: drain the host, reboot it, check its health, and put it back.
type Stages struct {
	Drain         bool     `json:"drain,omitempty"`
	AllowOutage   bool     `json:"allow_outage,omitempty"`
	AdjustGroup   bool     `json:"adjust_group,omitempty"`
	Before        string   `json:"before,omitempty"`
	Reboot        bool     `json:"reboot,omitempty"`
	RebootIf      string   `json:"reboot_if,omitempty"`
	RebootCommand string   `json:"reboot_command,omitempty"`
	RebootTimeout Duration `json:"reboot_timeout,omitempty"`
	Health        string   `json:"health,omitempty"`
	HealthTimeout Duration `json:"health_timeout,omitempty"`
	HealthFor     Duration `json:"health_for,omitempty"`
	After         string   `json:"after,omitempty"`

	// No flag sets these: see [Spec.SetPatch]. RebootIfNeeded leaves the choice to the work.
	Patches        bool `json:"patches,omitempty"`
	RebootIfNeeded bool `json:"reboot_if_needed,omitempty"`
}

// Check returns an error if a setting is invalid or contradicts another.
func (r Rollout) Check() error {
	switch {
	case r.Canary < 0:
		return fmt.Errorf("--canary cannot be %d", r.Canary)
	case r.Batch.Given && r.Batch.N == 0:
		return errors.New("--batch cannot be 0")
	case r.BatchBy != "" && !roster.IsFact(r.BatchBy):
		meant := spelling.Fact(r.BatchBy, roster.FactNames())
		return fmt.Errorf("--batch-by: unknown fact %q; did you mean %q?", r.BatchBy, meant)
	case r.Pause.Value() > 0 && !r.InWaves():
		return errors.New("--pause is the time between waves, so it needs --canary or --batch")
	case r.HealthFor != "" && r.Health == "":
		return errors.New("--health-for needs --health")
	case r.AllowOutage && !r.Drain:
		return errors.New("--allow-outage needs --drain")
	case r.AdjustGroup && !r.Drain:
		return errors.New("--adjust-group needs --drain")
	case r.Reboot && r.RebootIf != "":
		return errors.New("use only one of --reboot and --reboot-if")
	case !r.Reboots() && r.RebootCommand != "":
		return errors.New("--reboot-command needs --reboot or --reboot-if")
	case r.Reboots() && r.RebootTimeout != "" && r.RebootTimeout.Value() == 0:
		return errors.New("--reboot-timeout cannot be 0")
	}
	return nil
}

// InWaves reports whether the hosts are split into waves.
// Disrupting hosts implies waves, of one host each by default.
func (r Rollout) InWaves() bool {
	return r.Canary > 0 || r.Batch.Given || r.BatchBy != "" || r.Disrupts()
}

// Disrupts reports whether hosts are drained, rebooted or patched.
func (r Rollout) Disrupts() bool { return r.Drains() || r.Reboots() || r.Patches }

// Drains reports whether hosts are drained, by roster itself or by a hook.
func (r Rollout) Drains() bool { return r.Drain || r.Before != "" }

// HasHooks reports whether there is a before hook or an after hook.
func (r Rollout) HasHooks() bool { return r.Before != "" || r.After != "" }

// HostsDependOnEachOther reports whether the results of some hosts decide if other hosts may start.
func (r Rollout) HostsDependOnEachOther() bool { return r.InWaves() || r.MaxFail.Given }

// Reboots reports whether any host may be rebooted.
func (r Rollout) Reboots() bool { return r.Reboot || r.RebootIf != "" || r.RebootIfNeeded }

// CheckCommand refuses a command that reboots its host during a rollout. roster would not wait for the host to come
// back, so all waves could be down at once, and the health check and after hook would run while the host shuts down.
func (r Rollout) CheckCommand(command string) error {
	if !r.InWaves() && r.After == "" {
		return nil
	}
	if reboot := shellsyntax.FindReboot(command); reboot != "" {
		return fmt.Errorf("the rollout would not wait for %.60q, so its hosts could all be down at once; "+
			"take that out of the command, and use --reboot or --reboot-if", reboot)
	}
	return nil
}
