package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// Work is what a run does on one host. It is called for many hosts at once, and
// should return when ctx ends, as the methods of sshrun.Conn do. The host is ok if it returns nil.
type Work func(ctx context.Context, s *Session) error

// Command returns work that gives a line to each host's shell. Env holds KEY=value strings.
// A host is ok only if it shows that the command started, unless its Raw is set.
func Command(line string, env ...string) Work {
	return func(ctx context.Context, s *Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		return conn.Run(ctx, sshrun.Command{Line: line, Env: slices.Concat(s.Env, env), As: s.As, Stdout: s.Stdout, Stderr: s.Stderr})
	}
}

// A Session is the work's handle on one host. Use it from one goroutine at a time, and not after the work returns.
type Session struct {
	Host *roster.Host
	// Index is the host's place among those given to Run.
	Index int
	// As says how the run wants its commands and copies done.
	As sshrun.As
	// Env holds the host's ROSTER_HOST_ variables and ROSTER_RUN, if the rollout has HostEnv set.
	Env []string
	// Stdout and Stderr take the host's output.
	Stdout, Stderr io.Writer
	// Steps, which the work may add to, are passed on in the result.
	Steps []Step
	// Secrets, which the work may add to, are hidden in the journal and by [Result.Hide].
	Secrets []string
	// Copied, which work that copies files may set, is passed on too.
	Copied *transfer.Copied

	// WouldChange is set by work that only checks, if it finds something to change. It is passed on too.
	WouldChange bool

	remote *sshrun.Remote
	// progress may be nil.
	progress func(bytes int)
	// record is the host's entry in the journal.
	record *rollout.HostRun
	// These are for durable work.
	turn  *rollout.HostRun
	spool spool
}

// A Step is one named part of a host's work, and what became of it.
type Step struct {
	Task   string `json:"task"`
	Step   string `json:"step"`
	Name   string `json:"name,omitempty"`
	Status string `json:"status"`
}

// Conn returns the connection to the host. If the last one has dropped, it logs in again. Do not close it.
func (s *Session) Conn(ctx context.Context) (*sshrun.Conn, error) {
	if s.turn != nil { // Resume would pick such work up, and so do it twice
		return nil, errors.New("in a rollout with Durable set, the work must be RunDurably alone")
	}
	return s.remote.Conn(ctx)
}

// Disconnect drops the connection, so that the next call of Conn logs in afresh.
func (s *Session) Disconnect() { s.remote.Disconnect() }

// HostAs returns s.As with the host's own sudo, sudo_user and tty settings added.
func (s *Session) HostAs() sshrun.As {
	h := s.Host
	as := s.As
	as.Sudo = as.Sudo || h.Sudo != nil && *h.Sudo
	as.TTY = as.TTY || h.TTY != nil && *h.TTY
	as.SudoUser = cmp.Or(as.SudoUser, h.SudoUser)
	return as
}
