package rollout

import (
	"errors"
	"slices"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Outages are the hosts out of service that a rollout must count in each wave.
type Outages struct {
	// Selected holds those that the rollout is about to run on, by their identity.
	Selected map[roster.Identity]*Earlier
	// Others are the rest: hosts of the same run that are not resumed, and hosts that a related run left.
	// Another live run may be working on them.
	Others []*claims.Host
}

// A Scope is what a rollout works on.
type Scope struct {
	Spec *spec.Spec
	// ToRun holds the hosts that it is about to run on, and Members all of its hosts.
	ToRun, Members []journal.Member
	// Groups are the groups of load balancers that it drains hosts from. InGroups holds the hosts that are in one now,
	// among its own and those that are out of service.
	Groups   []providers.Group
	InGroups map[roster.Identity]bool
}

// FindOutages returns the outages that count for a rollout.
//
// A host that the rollout does not select counts if any run that left it had the same hooks, and shared a host with
// this one. So typing the same command again without the broken host does not take a second host out of service.
// It also counts if both runs are of the same scheduled job, or if it belongs in one of the rollout's groups.
func FindOutages(table *claims.Table, d *claims.Document, scope Scope) Outages {
	found := Outages{Selected: map[roster.Identity]*Earlier{}}
	s := scope.Spec
	willRun, isMember := identities(scope.ToRun), identities(scope.Members)
	isDrainedNow := func(g providers.Group) bool { return slices.Contains(scope.Groups, g) }
	related := map[string]bool{}
	for id, run := range d.Runs {
		sameJob := s.Work.Job != "" && s.Work.Job == run.Spec.Work.Job && table.IsOwn(run)
		related[id] = !s.Work.Release && (sameJob || isLike(run, s) && sharesHost(table, run, isMember))
	}
	for _, h := range d.Hosts {
		isRelated := slices.ContainsFunc(h.Runs(), func(id string) bool { return related[id] }) ||
			slices.ContainsFunc(h.Changes.Groups(), isDrainedNow) || scope.InGroups[h.Identity]
		switch run := d.Runs[h.Run]; {
		case willRun[h.Identity] != nil:
			earlier := &Earlier{
				Host:          *h,
				HookMachine:   table.HookMachine(h.Outage),
				RebootSent:    table.LocalTime(h.RebootTime),
				CannotRestore: whyNotRestorable(h, run, s),
				DrainsFurther: s.Rollout.Drain && (scope.InGroups[h.Identity] || !run.HasHooksOf(s)),
				OtherMachine:  !table.IsOwn(run) && h.Address != "" && h.Address != willRun[h.Identity].Address,
			}
			for _, id := range h.Runs() {
				if !d.Runs[id].Spec.Work.Release {
					earlier.WorkedBy = id
				}
			}
			if h.Hook != "" && earlier.HookMachine == "" {
				earlier.HookPath = table.HookPath(run, h.Hook)
			}
			found.Selected[h.Identity] = earlier
		case isMember[h.Identity] != nil || isRelated:
			found.Others = append(found.Others, h)
		}
	}
	return found
}

// whyNotRestorable returns nil if a rollout can put back a host that a run has left out of service.
func whyNotRestorable(h *claims.Host, run *claims.Run, s *spec.Spec) error {
	if s.Work.Release { // the user may have replaced a hook that is broken
		s = new(*s)
		s.Rollout.After = run.Spec.Rollout.After
	}
	neededNoHooks := run.Spec.Rollout.Drain && !run.Spec.Rollout.HasHooks() && s.Rollout.Drain
	switch {
	case h.Changes != nil && !s.Rollout.Drain:
		return cause.ErrNeedsDrain
	case h.Drained && !run.HasHooksOf(s) && !neededNoHooks:
		return errors.New("whose hooks are different")
	}
	return nil
}

// isLike reports whether a rollout takes hosts out of service in the same way as an earlier run.
// If neither has hooks, that is so if both reboot or patch, or both have the same health check.
func isLike(run *claims.Run, s *spec.Spec) bool {
	earlier, now := run.Spec.Rollout, s.Rollout
	sameStages := earlier.Disrupts() && now.Disrupts() || now.Health != "" && now.Health == earlier.Health
	return (run.HasHooksOf(s) || run.Spec.MayHaveHooksOf(s)) && (now.HasHooks() || sameStages)
}

func identities(members []journal.Member) map[roster.Identity]*journal.Member {
	index := make(map[roster.Identity]*journal.Member, len(members))
	for i, m := range members {
		index[m.Identity] = &members[i]
	}
	return index
}

// sharesHost reports whether a run had any of the hosts. It may have if its journal is gone.
func sharesHost(table *claims.Table, run *claims.Run, hosts map[roster.Identity]*journal.Member) bool {
	stored, err := table.Journal(run)
	return err != nil || slices.ContainsFunc(stored.Hosts, func(m journal.Member) bool { return hosts[m.Identity] != nil })
}
