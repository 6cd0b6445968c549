package tasks

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Prepare sets up p to apply tasks. It is the [fleet.Kind] for the command "apply".
func Prepare(f *fleet.Fleet, p *fleet.Prepared) error {
	apply := p.Spec.Work.Apply
	vars, err := params.Overrides(p.Input.Vars)
	if err != nil {
		return err
	}
	library, err := Open(f.Config())
	if err != nil {
		return err
	}
	options := applyOptions{
		Tasks:        apply.Tasks,
		Vars:         vars,
		Check:        apply.Check,
		Durable:      p.Spec.Work.IsDurable(),
		CheckCommand: p.Spec.Rollout.CheckCommand,
		Store:        f.Store(),
	}
	p.Input.Secrets = append(p.Input.Secrets, params.ScalarValues(vars)...)
	p.LocalFiles = digestFiles(f.Config().Dirs, p.Spec.ByContent)
	p.Needs.OpenFiles = 3
	p.Needs.Check = func(ctx context.Context, s *fleet.Session) error {
		_, err := library.planFor(ctx, s, options)
		return err
	}
	p.Rules = library.Rules(apply.Tasks)
	p.Review = func(hosts []*roster.Host) error { return library.review(hosts, options) }

	var hadSteps atomic.Bool
	p.Work = func(ctx context.Context, s *fleet.Session) error {
		ctx, cancel := s.WithTimeout(ctx)
		defer cancel()
		err := library.apply(ctx, s, options)
		s.WouldChange = slices.ContainsFunc(s.Steps, func(step fleet.Step) bool { return step.Status == WouldChange })
		if len(s.Steps) > 0 {
			hadSteps.Store(true)
		}
		return err
	}
	p.FinalCheck = func() error {
		if !hadSteps.Load() {
			return ErrNothingToApply
		}
		return nil
	}
	return nil
}
