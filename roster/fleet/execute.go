package fleet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// This file executes a spec. It is how roster's own commands and jobs run; other programs use [Fleet.Run].

// A Kind prepares one kind of work. It sets p.Work, and whatever else of p that work needs.
type Kind func(f *Fleet, p *Prepared) error

func builtInKinds() map[spec.Kind]Kind {
	return map[spec.Kind]Kind{spec.KindCommand: prepareCommand, spec.KindPut: preparePut, spec.KindGet: prepareGet}
}

// Register adds a kind of work that a feature above the engine does. Call it before the fleet is used.
func (f *Fleet) Register(name spec.Kind, kind Kind) { f.kinds[name] = kind }

// Prepared is a spec with the work that carries it out. Only Spec is required.
type Prepared struct {
	Spec  *spec.Spec
	Input spec.Input
	// Work is nil for a run that only reboots.
	Work  Work
	Needs Needs
	// Rules are the targets in files that the work applies to the hosts: see [Query].
	Rules []roster.Rule
	// Review is shown the hosts of a new run before anything is asked or started. It may refuse them.
	Review func(hosts []*roster.Host) error
	// Start is called just before the run. It may change the Prepared and the Execution.
	// It returns a function to call when the run has ended.
	Start func(ctx context.Context, hosts []*roster.Host, x *Execution) (end func(), err error)
	// Verdict is called after a new run in which every host was ok. It may still fail the run.
	Verdict func() error
}

// Needs are what a kind of work needs from the engine, beyond its spec.
type Needs struct {
	// HostAs adds each host's own sudo and terminal settings: see [Session.HostAs].
	HostAs bool
	// OpenFiles is how many local files the work and its output hold for each host.
	// Fewer hosts are worked on at once if the system's limit calls for it.
	OpenFiles int
	// Timeout bounds the work if the timeout option is not set.
	Timeout time.Duration
	// SkipBadKeys lets a private key that cannot be loaded fail only the hosts that need it.
	// Otherwise it is an error, and nothing starts.
	SkipBadKeys bool
	// Admit is called on each host just after its login. If it returns an error, no stage begins there.
	Admit Work
	// Drained and Down hold the indexes of hosts that an earlier run left out of service. They go first, and each takes
	// up a place in every wave until it is ok or, if it was only down, has let roster in.
	Drained, Down []int
	// OutOfServiceElsewhere is how many hosts outside this run take up a place too.
	OutOfServiceElsewhere int
}

// An Execution holds what belongs to one call of Execute. Its fields are those of a [Rollout].
type Execution struct {
	Resume *Resumption
	Output func(index int) (Output, error)
	Watch  Watch
}

// Prepare reads and checks the local files of a spec's work. It asks no cloud and dials no host.
func (f *Fleet) Prepare(s *spec.Spec, input spec.Input) (*Prepared, error) {
	kind := f.kinds[s.Work.Kind()]
	if kind == nil {
		return nil, fmt.Errorf("this program cannot do work of the kind %q", s.Work.Kind())
	}
	p := &Prepared{Spec: s, Input: input}
	return p, kind(f, p)
}

// Execute is [Fleet.Run] for a spec.
func (f *Fleet) Execute(ctx context.Context, hosts []*roster.Host, p *Prepared, x Execution) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		if p.Start != nil {
			end, err := p.Start(ctx, hosts, &x)
			if err != nil {
				yield(Result{}, err)
				return
			}
			defer end()
		}
		r := p.Rollout(hosts, x.Resume)
		r.Output = x.Output
		r.Watch = x.Watch
		r.Timeout = cmp.Or(f.timeout, p.Needs.Timeout)
		f.Run(ctx, hosts, p.Work, r)(yield)
	}
}

// Rollout returns the rollout of the spec for some hosts. resume is nil for a new run.
func (p *Prepared) Rollout(hosts []*roster.Host, resume *Resumption) Rollout {
	s := p.Spec
	command := p.Spec.Work.CommandOrZero()
	r := Rollout{
		Canary:  s.Rollout.Canary,
		BatchBy: s.Rollout.BatchBy,
		Pause:   s.Rollout.Pause.Value(),
		As:      p.As(),
		HostEnv: command.HostEnv,
		OKExit:  command.OKExit,
		Durable: command.Durable,
		Before:  s.Rollout.Before,
		After:   s.Rollout.After,
		HookDir: s.Dir,
		Resume:  resume,
		needs:   p.Needs,
	}
	total := len(roster.Present(hosts))
	if resume != nil {
		total = len(resume.run.Hosts) // a percentage is of the whole run
	}
	if s.Rollout.Batch.Given {
		r.Batch = max(s.Rollout.Batch.Of(total), 1)
	}
	if s.Rollout.MaxFail.Given {
		r.MaxFail = new(s.Rollout.MaxFail.Of(total))
	}
	if s.Rollout.Reboots() {
		r.Reboot = &Reboot{If: s.Rollout.RebootIf, Command: s.Rollout.RebootCommand, Timeout: s.Rollout.RebootTimeout.Value()}
	}
	if s.Rollout.Health != "" {
		r.Health = &Health{Command: s.Rollout.Health, Env: p.Input.Env, Timeout: s.Rollout.HealthTimeout.Value()}
	}
	if s.Work.IsRecorded() {
		r.Record = &Record{Target: s.Target, Work: s.Work.String(), Secrets: p.Input.AllSecrets(), spec: s}
	}
	return r
}

// As returns how the work runs on each host.
func (p *Prepared) As() sshrun.As {
	sudo := p.Spec.Sudo
	return sshrun.As{
		// Asking for sudo's password implies sudo, unless each host's own setting decides.
		Sudo:         sudo.Enabled || sudo.User != "" || sudo.AskPassword && !p.Needs.HostAs,
		SudoUser:     sudo.User,
		SudoPassword: p.Input.SudoPassword,
		TTY:          sudo.TTY,
	}
}
