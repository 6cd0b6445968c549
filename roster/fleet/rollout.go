package fleet

import (
	"cmp"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A Rollout says how a run proceeds through its hosts. The zero value works on all of
// them in one wave, as the login user, and keeps each host's output in its result.
type Rollout struct {
	// Canary is the size of the first wave, or zero for no canary. A failed canary always stops the run.
	// Batch is the size of the other waves. Zero puts all remaining hosts in one wave,
	// except that a rollout with Drain, Before or Reboot then takes one host at a time.
	Canary, Batch int
	// BatchBy, if set, is a fact such as "zone". Hosts with different values of it never share a wave.
	// Canary and Batch split the hosts of each value further.
	BatchBy string
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail is how many hosts may fail, in any way, before the remaining hosts are skipped.
	// If it is nil, a run with waves allows no failure, and a run without waves allows any number.
	MaxFail *int
	// Until, if set, is the time after which no host is started.
	Until time.Time
	// LockWait is how long to wait if another rollout has locked a host. After that, Run yields [ErrLocked].
	// A run locks its hosts if it has waves, hooks, a drain or a reboot.
	LockWait time.Duration

	// As says whether the work runs under sudo, and with a terminal. If SudoPassword is empty, sudo is given
	// the host's login password. If Become is empty, each host's own setting applies.
	As sshrun.As
	// HostEnv gives the work and the health check the same variables that hooks get. See [Session.Env].
	HostEnv bool
	// Timeout limits the work on each host, not counting the login or the health check.
	// Zero means the config's timeout option. If that is not set either, there is no limit.
	Timeout time.Duration
	// OKExit lists the exit statuses of the work that count as success, besides 0.
	OKExit []int
	// Durable says that the work calls [Session.RunDurably], so that [Fleet.Resume] can continue it.
	Durable bool

	// On each host the order is: login, Drain, Before, the work, Reboot, Health, After, and the end of Drain.
	// If a step does not pass, the host's remaining steps do not run.

	Drain *Drain
	// Before and After are commands that run on this machine, with sh, to drain a host and to put it back in service.
	// They run in HookDir, with the host's facts in ROSTER_HOST_ variables.
	// A host that is left drained or down counts toward the size of every later wave, also in later runs.
	Before, After, HookDir string
	Reboot                 *Reboot
	// Health, if set, must pass on each host. It runs as the same user as the work.
	Health *Health

	// Record, if set, keeps a journal of the run, and makes it the one that the targets @failed and @lost refer to.
	// A run with waves, hooks, a reboot or durable work does not start if the journal cannot be written.
	Record *Record
	// Resume, if set, continues an earlier run. Pass Run its Hosts, and the same work and rollout as in that run.
	Resume *Resumption
	// EndedHooks are those of [Fleet.HooksElsewhere] that are known to have ended. A host with any other is skipped.
	EndedHooks []HookElsewhere
	Watch      Watch
	// Output, if set, says where the output of the host at an index goes. It is called
	// once for every host, just before the host starts, and from many goroutines at once.
	Output func(index int) (Output, error)

	// These are set only by [Fleet.Execute].
	spec     *spec.Spec
	needs    Needs
	hasInput bool
}

// Health is a command that must pass on a host after its work. It is tried every second.
type Health struct {
	Command string
	// Env holds KEY=value strings.
	Env []string
	// Timeout is how long to keep trying. The default is a minute.
	// Each try may take half of that.
	Timeout time.Duration
	// For is how long the check must keep passing.
	For time.Duration
}

// A Reboot says how hosts are rebooted. A reboot first waits for shutdown inhibitors and package managers. It succeeds
// once the host reports a new boot id, its boot has finished, and no systemd unit that was active before has failed.
type Reboot struct {
	// If, unless it is "", is a command that decides whether a host needs a reboot: the host is rebooted
	// only if the command succeeds. It runs as the same user as the work.
	If string
	// Command reboots the host, and runs as root. The default is the host's usual reboot command.
	Command string
	// Timeout is how long a host has to go down and come back. The default is ten minutes.
	Timeout time.Duration
}

// A Record describes a run in its journal. Every field is optional.
type Record struct {
	Target, Work, Reason string
	// Secrets are hidden wherever a host's output or error would put them in the journal.
	// Passwords are always hidden.
	Secrets []string
}

// A Watch reports the progress of a run. Each function may be nil, and may be called from any goroutine.
type Watch struct {
	// Recorded is called with the run's id once the run has a journal.
	Recorded func(id string)
	// Wave is called as each wave starts, with its number, counting from 1, and the number of waves.
	Wave func(wave, waves int)
	// Stage is called each time that the host at an index enters a stage.
	// The stage is "wait" while the host waits for something that another run is doing there.
	Stage func(index int, stage string)
	// Copied is called with the size of each piece of data that a put or a get has copied.
	Copied func(bytes int)
}

// An Output receives what one host prints.
type Output struct {
	Stdout, Stderr io.Writer
	// Close, if set, is called with the host's result before the result is recorded.
	// If it returns an error, a host that was ok fails.
	Close func(Result) error
	// HasWork is set if the output of work that ended before a resume is already there. It is then not written again.
	HasWork bool
}

func (r Rollout) stages(hasWork bool) rollout.Stages {
	s := rollout.Stages{
		OKExit:        r.OKExit,
		Durable:       r.Durable,
		Downloads:     r.needs.Download != nil,
		WatchesUnits:  r.Reboot != nil || r.patches(),
		RebootTimeout: rollout.DefaultRebootTimeout,
	}
	add := func(stage journal.Stage, wanted bool) {
		if wanted {
			s.Order = append(s.Order, stage)
		}
	}
	add(journal.Before, r.drains())
	add(journal.Work, hasWork)
	add(journal.Reboot, r.Reboot != nil)
	add(journal.Health, r.Health != nil)
	add(journal.After, r.After != "" || r.Drain != nil)
	if r.Before == "" {
		s.WithoutHook = append(s.WithoutHook, journal.Before)
	}
	if r.After == "" {
		s.WithoutHook = append(s.WithoutHook, journal.After)
	}
	if r.Reboot != nil {
		s.RebootTimeout = cmp.Or(r.Reboot.Timeout, s.RebootTimeout)
	} else if r.spec != nil { // it also limits the Verify stage
		s.RebootTimeout = cmp.Or(r.spec.Rollout.RebootTimeout.Value(), s.RebootTimeout)
	}
	return s
}

func (r Rollout) patches() bool { return r.spec != nil && r.spec.Rollout.Patches && !r.isRelease() }

// drains reports whether hosts are drained, by roster itself or by a hook. A release only puts them back.
func (r Rollout) drains() bool { return r.Before != "" || r.Drain != nil && !r.isRelease() }

func (r Rollout) isRelease() bool { return r.spec != nil && r.spec.Work.Release }
