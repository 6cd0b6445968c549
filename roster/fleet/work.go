package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/packages"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// Work is what a run does on one host. It is called for many hosts at once, and
// should return when ctx ends, as the methods of sshrun.Conn do. The host is ok if it returns nil.
type Work func(ctx context.Context, s *Session) error

// Command returns work that runs a command line in each host's shell. env holds KEY=value strings.
// A host is ok only if it confirms that the command started, unless the host's Raw is set.
func Command(line string, env ...string) Work {
	return commandWork(spec.Command{Line: line}, spec.Input{Env: env})
}

// A Session is the work's handle on one host. Use it from one goroutine at a time, and not after the work returns.
type Session struct {
	Host *roster.Host
	// Index is the host's index in the slice given to Run.
	Index int
	// As holds the run's sudo and terminal settings, which the work should use for its commands and copies.
	As sshrun.As
	// Env holds the host's ROSTER_HOST_ variables and ROSTER_RUN, if the rollout has HostEnv set.
	Env []string
	// Stdout and Stderr receive the host's output.
	Stdout, Stderr io.Writer
	// Steps is passed on in the result. The work may append to it.
	Steps []Step
	// Secrets are hidden in the journal and by [Result.Hide]. The work may append to it.
	Secrets []string
	// Copied is passed on in the result. Work that copies files may set it.
	Copied *transfer.Copied
	// WouldChange is passed on in the result. Work that only checks sets it if it finds something to change.
	WouldChange bool

	remote  *sshrun.Remote
	hostRun *rollout.HostRun
	// onCopied is the run's [Watch].Copied, and may be nil.
	onCopied func(bytes int)
	// durable is set once the work begins, if the rollout has Durable set.
	durable bool
	// isSpecWork is set for roster's own kinds of work. Whatever they do besides a durable command is safe to repeat.
	isSpecWork bool
	// jobMark is set if the work is a scheduled job. It is the same for all of that job's runs on the host.
	jobMark string
	// timeout is the run's limit on the work.
	timeout     time.Duration
	savedOutput savedOutput
	// hasWorkOutput is [Output].HasWork.
	hasWorkOutput bool
	// notes collects the notes of every stage, for the host's result.
	notes []string
}

// A Step is one named part of a host's work, with its outcome.
type Step struct {
	Task   string `json:"task"`
	Step   string `json:"step"`
	Name   string `json:"name,omitempty"`
	Status string `json:"status"`
}

// Conn returns the connection to the host. If the last one has dropped, it logs in again. Do not close it.
func (s *Session) Conn(ctx context.Context) (*sshrun.Conn, error) {
	// Resume calls durable work again, so anything else that the work did on the host would be done twice.
	if s.durable && !s.isSpecWork {
		return nil, errors.New("in a rollout with Durable set, the work must be RunDurably alone")
	}
	return s.remote.Conn(ctx)
}

// Disconnect drops the connection, so that the next call of Conn logs in again.
func (s *Session) Disconnect() { s.remote.Disconnect() }

// RunID returns the id of the run.
func (s *Session) RunID() string { return s.hostRun.RunID }

// Rebooted reports whether the run has rebooted the host.
func (s *Session) Rebooted() bool { return s.hostRun.Rebooted }

// Patch returns what was last given to SetPatch, also before the run was resumed. It may be nil.
func (s *Session) Patch() *packages.Report { return s.hostRun.Patch }

// SetPatch sets the report that the journal keeps, and that is passed on in the result.
func (s *Session) SetPatch(report packages.Report) { s.hostRun.Patch = &report }

// HostAs returns s.As with the host's own sudo, sudo_user and tty settings added.
func (s *Session) HostAs() sshrun.As {
	h := s.Host
	as := s.As
	as.Sudo = as.Sudo || isTrue(h.Sudo)
	as.TTY = as.TTY || isTrue(h.TTY)
	as.SudoUser = cmp.Or(as.SudoUser, h.SudoUser)
	return as
}

func isTrue(setting *bool) bool { return setting != nil && *setting }

// newCommand returns a command that uses the session's settings and output. env is added to the session's Env.
func (s *Session) newCommand(line string, env []string) sshrun.Command {
	return sshrun.Command{
		Line:   line,
		Env:    slices.Concat(s.Env, env),
		As:     s.As,
		Stdout: s.Stdout,
		Stderr: s.Stderr,
	}
}
