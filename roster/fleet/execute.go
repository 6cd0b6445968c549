package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// This file executes a spec. roster's own commands and scheduled jobs run this way. Other programs use [Fleet.Run].

// A Kind prepares one kind of work. It sets p.Work, and any other fields of p that the work needs.
type Kind func(f *Fleet, p *Prepared) error

func builtInKinds() map[spec.Kind]Kind {
	return map[spec.Kind]Kind{
		spec.KindCommand: prepareCommand,
		spec.KindPut:     preparePut,
		spec.KindGet:     prepareGet,
	}
}

// Register adds a kind of work that another package implements, such as apply. Call it before the fleet is used.
func (f *Fleet) Register(name spec.Kind, kind Kind) { f.kinds[name] = kind }

// Prepared is a spec with the work that carries it out. Only Spec is required.
type Prepared struct {
	Spec  *spec.Spec
	Input spec.Input
	// Work is nil for a run that only reboots.
	Work  Work
	Needs Needs
	// LocalFiles is a digest of the local files that the work reads, if any.
	// If the spec has ByContent, it must be the same in every checkout of the config.
	LocalFiles string
	// Began is the time that --until counts from, in the zone that it is read in. The default is now.
	Began time.Time
	// Rules are further targets, from the work's own files, that it will match against the hosts. See [Query].
	Rules []roster.Rule
	// Review is called with the hosts of a new run before any prompt, and before any host starts. It may refuse them.
	Review func(hosts []*roster.Host) error
	// Start is called just before the run. It may change the Prepared and the Execution.
	// It returns a function to call when the run has ended.
	Start func(ctx context.Context, hosts []*roster.Host, x *Execution) (end func(), err error)
	// FinalCheck is called after a new run in which every host was ok. It may still fail the run.
	FinalCheck func() error
}

// Needs are what a kind of work needs from the engine, beyond its spec.
type Needs struct {
	// HostAs adds each host's own sudo and terminal settings. See [Session.HostAs].
	HostAs bool
	// OpenFiles is how many local files the work and its output keep open for each host.
	// Fewer hosts run at once if the system's limit on open files requires it.
	OpenFiles int
	// Timeout, if set, bounds the work. So does the timeout option.
	Timeout time.Duration
	// DefaultTimeout applies if neither is set.
	DefaultTimeout time.Duration
	// SkipBadKeys makes a private key that cannot be loaded fail only the hosts that need it.
	// Otherwise such a key is an error, and nothing starts.
	SkipBadKeys bool
	// Admit is called on each host just after its login. If it returns an error, no stage begins on that host.
	Admit Work
	// Check is called on each host before it is drained. It finds what would make the work fail, and changes nothing.
	Check Work
	// Download, if set, is called on each host after Check. It fetches what the work needs, and reports whether there is
	// any work. A host with no work and no reboot due is not drained.
	Download func(context.Context, *Session) (hasWork bool, err error)
	// RebootNeeded, if set, decides which hosts are rebooted. Verify, if set, is called in the stage of that name.
	// Both must be safe to repeat.
	RebootNeeded func(context.Context, *Session) (bool, error)
	Verify       Work
	// Parallel, if set, replaces the fleet's option.
	Parallel int
	// NoLock keeps a run with waves from locking its hosts.
	NoLock bool
	// JobLock is set for scheduled jobs, and Job returns the name and the mark of the job of the host at an index.
	// Unless the run locks its hosts, each job waits while a rollout works on its host.
	JobLock *claims.Lock
	Job     func(index int) (name, mark string)
}

// An Execution holds the settings of one call of Execute. Its fields mean the same as in a [Rollout].
type Execution struct {
	Resume     *Resumption
	EndedHooks []HookElsewhere
	Output     func(index int) (Output, error)
	Watch      Watch
}

// Prepare reads and checks the local files of a spec's work. It asks no cloud and dials no host.
func (f *Fleet) Prepare(s *spec.Spec, input spec.Input) (*Prepared, error) {
	kind := f.kinds[s.Work.Kind()]
	if kind == nil {
		return nil, fmt.Errorf("this program cannot do work of the kind %q", s.Work.Kind())
	}
	p := &Prepared{Spec: s, Input: input}
	if isNew := s.LocalFiles == "" && s.Checkout == (spec.Checkout{}); isNew {
		s.RecordCheckout(f.checkout())
		s.ByContent = f.isNamed()
	}
	if err := kind(f, p); err != nil {
		return nil, err
	}
	if s.LocalFiles != "" && s.LocalFiles != p.LocalFiles {
		return nil, errors.New("its local files have changed since it began, so its hosts would not all get the same; " +
			"start a new run")
	}
	s.LocalFiles = p.LocalFiles
	p.Needs.HostAs = s.UsesHostSudo()
	return p, nil
}

// Execute is like [Fleet.Run], but takes the work and the rollout from a prepared spec.
// An error of p.FinalCheck is yielded after all the results.
func (f *Fleet) Execute(ctx context.Context, hosts []*roster.Host, p *Prepared, x Execution) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		outcome := f.newOutcome(p.Spec, &x)
		yield = outcome.collect(yield)
		if command := p.Spec.Rollout.OnFinish; command != "" && !p.Spec.Work.IsCheck() {
			if err := hook.Check(command, p.Spec.Dir); err != nil {
				yield(Result{}, errs.OfKind(ErrConfig, fmt.Errorf("--on-finish: %w", err)))
				return
			}
			defer f.runOnFinish(ctx, p.Spec, outcome)
		}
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
		r.EndedHooks = x.EndedHooks
		r.Timeout = cmp.Or(p.Needs.Timeout, f.timeout, p.Needs.DefaultTimeout)
		if f.timeout > 0 {
			r.Timeout = min(r.Timeout, f.timeout)
		}
		for result, err := range f.Run(ctx, hosts, p.Work, r) {
			if !yield(result, err) {
				return
			}
		}
		if x.Resume == nil && p.FinalCheck != nil && outcome.isOK() {
			if err := p.FinalCheck(); err != nil {
				yield(Result{}, err)
			}
		}
	}
}

// Rollout returns the spec's rollout, with percentages resolved for the given hosts. resume is nil for a new run.
func (p *Prepared) Rollout(hosts []*roster.Host, resume *Resumption) Rollout {
	s := p.Spec
	command := p.Spec.Work.CommandOrZero()
	r := Rollout{
		Canary:   s.Rollout.Canary,
		BatchBy:  s.Rollout.BatchBy,
		Pause:    s.Rollout.Pause.Value(),
		As:       p.As(),
		HostEnv:  command.HostEnv,
		OKExit:   command.OKExit,
		Durable:  s.Work.IsDurable(),
		Before:   s.Rollout.Before,
		After:    s.Rollout.After,
		HookDir:  s.Dir,
		Resume:   resume,
		Until:    s.Rollout.Until.After(cmp.Or(p.Began, time.Now())),
		LockWait: s.Rollout.LockWait.Value(),
		spec:     s,
		hasInput: p.Input.Stdin != nil,
		needs:    p.Needs,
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
	if s.Rollout.Drain {
		r.Drain = &Drain{AllowOutage: s.Rollout.AllowOutage, AdjustGroup: s.Rollout.AdjustGroup}
	}
	if s.Rollout.Reboots() {
		r.Reboot = &Reboot{
			If:      s.Rollout.RebootIf,
			Command: s.Rollout.RebootCommand,
			Timeout: s.Rollout.RebootTimeout.Value(),
		}
	}
	if s.Rollout.Health != "" {
		r.Health = &Health{
			Command: s.Rollout.Health,
			Env:     p.Input.Env,
			Timeout: s.Rollout.HealthTimeout.Value(),
			For:     s.Rollout.HealthFor.Value(),
		}
	}
	if s.Work.IsRecorded() {
		r.Record = &Record{Target: s.Target, Work: s.Work.String(), Reason: s.Rollout.Reason, Secrets: p.Input.AllSecrets()}
		if s.Rollout.Drain && !s.Work.Release { // so that nobody takes it for the same run without
			r.Record.Work += " (with --drain)"
		}
	}
	if s.Work.Release { // its spec keeps the other stages only to say how the hosts were taken out
		r.Before = ""
		r.Reboot = nil
	}
	return r
}

// LocksHosts reports whether the run is a rollout that locks its hosts.
func (p *Prepared) LocksHosts() bool { return Rollout{spec: p.Spec, needs: p.Needs}.locksHosts() }

// As returns how the work runs on each host.
func (p *Prepared) As() sshrun.As {
	sudo := p.Spec.Sudo
	// Asking for sudo's password implies sudo, unless each host's own setting decides.
	impliedByPassword := sudo.AskPassword && !p.Needs.HostAs
	return sshrun.As{
		Sudo:         sudo.Enabled || sudo.User != "" || impliedByPassword,
		SudoUser:     sudo.User,
		SudoPassword: p.Input.SudoPassword,
		TTY:          sudo.TTY,
	}
}
