package fleet

import (
	"cmp"
	"encoding/json"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A Rollout says how a run goes over its hosts. The zero value works on all of
// them in one wave, as the login user, and keeps each one's output in its result.
type Rollout struct {
	// Canary is the size of the first wave, and Batch that of the others. Zero is no such wave,
	// except that a rollout with Before or Reboot then takes one host at a time. A failed canary always stops the run.
	Canary, Batch int
	// BatchBy, if set, is a fact whose values no wave mixes. Canary and Batch split the hosts of each value further.
	BatchBy string
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail is how many hosts may be not ok before no further one starts.
	// If it is nil, a run with waves allows none, and one without allows any number.
	MaxFail *int

	// As says whether the work runs under sudo, and with a terminal. With no
	// SudoPassword, the password that a host logs in with answers sudo too. With no Become, each host's setting holds.
	As sshrun.As
	// HostEnv gives the work and the health check the variables that hooks get: see [Session.Env].
	HostEnv bool
	// Timeout bounds the work on each host, not the login or the health check.
	// Zero is the config's timeout option, and with none there is no bound.
	Timeout time.Duration
	// OKExit lists exit statuses of the work that are ok, as 0 is.
	OKExit []int
	// Durable says that the work is [Session.RunDurably], so that [Fleet.Resume] can pick it up.
	Durable bool

	// On each host the stages are: login, Before, the work, Reboot, Health, After.
	// One that does not pass ends that host's turn.

	// Before and After are commands for this machine's sh, to drain a host and to put it back.
	// They run in HookDir, with the host's facts in ROSTER_HOST_ variables.
	// A host that is left drained or down counts toward the size of every later wave.
	Before, After, HookDir string
	Reboot                 *Reboot
	// Health, if set, must pass on each host. It runs as the work does.
	Health *Health

	// Record, if set, keeps a journal of the run, and makes it the one that the targets @failed and @lost refer to.
	// A run with waves, hooks, a reboot or durable work does not start if the journal cannot be written.
	Record *Record
	// Resume, if set, adds to an earlier run. Give Run its Hosts, and the work and rollout that it had.
	Resume *Resumption
	Watch  Watch
	// Output, if set, says where the output of the host at an index goes. It is
	// called once for every host, just before its turn, and from many goroutines at once.
	Output func(index int) (Output, error)

	// needs are set only by [Fleet.Execute].
	needs Needs
}

// Health is a command that must pass on a host after its work. It is tried every second.
type Health struct {
	Command string
	// Env holds KEY=value strings.
	Env []string
	// Timeout is how long to keep trying. Zero is a minute.
	Timeout time.Duration
}

// A Reboot says how hosts are rebooted. One is ok only once it has shown another boot id.
type Reboot struct {
	// If is a command that runs as the work does. The host reboots only if that passes. "" is always.
	If string
	// Command runs as root. "" is the usual command of the host.
	Command string
	// Timeout is how long a host has to go down and come back. Zero is ten minutes.
	Timeout time.Duration
}

// defaultRebootTimeout allows for a machine that checks its disks.
const defaultRebootTimeout = 10 * time.Minute

// A Record describes a run in its journal. Every field is optional.
type Record struct {
	Target, Work string
	// Request is JSON that the caller needs in order to resume the run.
	Request json.RawMessage
	// Secrets are hidden wherever a host's output or error would put them in the journal. Passwords always are.
	Secrets []string

	// spec is set only by [Fleet.Execute].
	spec *spec.Spec
}

// A Watch follows a run. Each function may be nil, and may be called from any goroutine.
type Watch struct {
	// Recorded is told the run's id once it has a journal.
	Recorded func(id string)
	// Wave is told each wave as it starts, counting from 1.
	Wave func(wave, waves int)
	// Stage is told each stage that the host at an index enters.
	Stage func(index int, stage string)
	// Copied is told each number of bytes that a put or a get has copied.
	Copied func(bytes int)
}

// An Output takes what one host prints.
type Output struct {
	Stdout, Stderr io.Writer
	// Close, if set, is given the host's result before that is recorded. An error fails a host that was ok.
	Close func(Result) error
}

func (r Rollout) stages(hasWork bool) rollout.Stages {
	s := rollout.Stages{OKExit: r.OKExit}
	add := func(stage journal.Stage, wanted bool) {
		if wanted {
			s.Order = append(s.Order, stage)
		}
	}
	add(journal.Before, r.Before != "")
	add(journal.Work, hasWork)
	add(journal.Reboot, r.Reboot != nil)
	add(journal.Health, r.Health != nil)
	add(journal.After, r.After != "")
	if r.Reboot != nil {
		s.RebootTimeout = cmp.Or(r.Reboot.Timeout, defaultRebootTimeout)
	}
	return s
}
