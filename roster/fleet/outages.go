package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// This file counts the hosts that earlier runs have left out of service.

// restoreSpec returns what a later run needs in order to put back a host that this one leaves out of service.
func (r Rollout) restoreSpec() *spec.Spec {
	if r.spec != nil {
		s := r.spec.ForRestore()
		s.Work.Release = r.spec.Work.Release
		return &s
	}
	s := &spec.Spec{Dir: paths.Abs(cmp.Or(r.HookDir, "."))}
	s.Sudo = spec.Sudo{Enabled: r.As.Sudo, User: r.As.SudoUser, TTY: r.As.TTY}
	s.Work.Command = &spec.Command{HostEnv: r.HostEnv}
	s.Rollout.Drain = r.Drain != nil
	s.Rollout.Before = r.Before
	s.Rollout.After = r.After
	s.Rollout.Reboot = r.Reboot != nil
	if r.Health != nil {
		s.Work.Command.Env = spec.Keys(r.Health.Env)
		s.Rollout.Health = r.Health.Command
		s.Rollout.HealthTimeout = spec.Duration(cmp.Or(r.Health.Timeout, defaultHealthTimeout).String())
	}
	return s
}

// findOutages returns the hosts in d that count toward the waves of a run on hosts.
func (f *Fleet) findOutages(d *claims.Document, hosts []*roster.Host, r Rollout, p drainPlan) rollout.Outages {
	if len(d.Hosts) == 0 {
		return rollout.Outages{}
	}
	return rollout.FindOutages(f.claims, d, r.scope(hosts, p))
}

func (r Rollout) scope(hosts []*roster.Host, p drainPlan) rollout.Scope {
	return rollout.Scope{
		Spec:     r.restoreSpec(),
		ToRun:    journal.Members(roster.Present(hosts)),
		Members:  r.members(hosts),
		Groups:   p.groups,
		InGroups: p.inGroups(),
	}
}

// checkLeftLocally refuses a rollout in a bucket if a host that would count toward its waves is known only to this
// machine's state folder.
func (f *Fleet) checkLeftLocally(hosts []*roster.Host, r Rollout, p drainPlan) error {
	if !r.locksHosts() {
		return nil
	}
	local, d, err := f.claims.LeftLocally()
	if err != nil || len(d.Hosts) == 0 {
		return err
	}
	outages := rollout.FindOutages(local, d, r.scope(hosts, p))
	for _, h := range d.Hosts {
		if outages.Selected[h.Identity] != nil || slices.Contains(outages.Others, h) {
			return fmt.Errorf("run %s left %s out of service, with another config or --roster-file "+
				"and without the bucket; run roster release %[2]s with the config and flags of that run", h.Run, h.Name)
		}
	}
	return nil
}

// countOutages finds the hosts that earlier runs have left out of service, and that still count.
func (r *run) countOutages(ctx context.Context) rollout.Outages {
	if r.lock == nil {
		return rollout.Outages{}
	}
	outages := r.fleet.findOutages(r.lock.Before, r.hosts, r.Rollout, r.drainPlan)
	outages.Others = r.dropEndedWork(ctx, outages.Others)
	outages.Others = r.fleet.dropGone(ctx, r.lock.Before, outages.Others, r.id)
	r.fleet.alertOfOthers(outages)
	return outages
}

// alertOfOthers names the hosts outside a run that count against its waves.
func (f *Fleet) alertOfOthers(outages rollout.Outages) {
	for _, h := range outages.Others {
		if h.Working {
			f.alert(fmt.Sprintf("run %s is working on %s, so each wave has room for one host fewer", h.Run, h.Name))
			continue
		}
		f.alert(fmt.Sprintf("%s is out of service (%s, by run %s), so each wave has room for one host fewer; "+
			"to put it back, run: roster release %[1]s", h.Name, strings.Join(h.Reasons(), ", "), h.Run))
	}
}

// dropEndedWork looks at the hosts that a resume skips, and that count only because their lost work may be running.
// It returns the outages without those where the work has ended.
func (r *run) dropEndedWork(ctx context.Context, outages []*claims.Host) []*claims.Host {
	if r.Resume == nil {
		return outages
	}
	var hosts []*roster.Host
	var records []*claims.Host
	for _, record := range outages {
		if h := r.Resume.present[record.Identity]; h != nil && !record.Working && record.OnlyAwaitsWork() {
			hosts = append(hosts, h)
			records = append(records, record)
		}
	}
	if len(hosts) == 0 {
		return outages
	}
	logins, err := r.op.connector.Plan(ctx, hosts)
	if err != nil {
		return outages
	}
	ended := make([]bool, len(hosts))
	var checks errgroup.Group
	checks.SetLimit(r.fleet.options.Parallel)
	for i, h := range hosts {
		checks.Go(func() error {
			mark := records[i].Mark
			ended[i] = r.workHasEnded(ctx, h, logins[i], mark) && r.lock.WorkHasEnded(h.Identity(), mark) == nil
			return nil
		})
	}
	_ = checks.Wait() // a host that cannot be checked still counts
	for i, h := range hosts {
		if ended[i] {
			r.fleet.options.Log.Info("the lost work on " + h.Name + " has ended, so it no longer counts as out of service")
		}
	}
	return slices.DeleteFunc(outages, func(h *claims.Host) bool {
		i := slices.Index(records, h)
		return i >= 0 && ended[i]
	})
}

// workHasEnded reports whether a host shows that no work with a mark is running.
func (r *run) workHasEnded(ctx context.Context, h *roster.Host, planned connect.Login, mark string) bool {
	connector := r.op.connector
	if planned.Err != nil || connector.LoadKeys([]*login.Target{planned.Target}) != nil {
		return false
	}
	s := &Session{Host: h, remote: connector.Acquire(planned.Target)}
	defer connector.Release(planned.Target, s.remote)
	r.setAs(s)
	running, err := r.newHost(s).WorkIsRunning(ctx, mark)
	return err == nil && !running
}

// dropGone ends the records of the instances that no longer exist, in d too, and returns the other outages.
// It asks the clouds only if there is an instance among them. ownRun is the id of the calling run, or "".
func (f *Fleet) dropGone(ctx context.Context, d *claims.Document, outages []*claims.Host, ownRun string) []*claims.Host {
	isOwnInstance := func(h *claims.Host) bool { return h.ID != "" && f.claims.IsOwn(d.Runs[h.Run]) }
	if f.options.Entries != nil || !slices.ContainsFunc(outages, isOwnInstance) || f.clouds.Open(ctx) != nil {
		return outages
	}
	listings, _ := f.clouds.List(ctx, providers.Query{}) // a source that fails shows nothing
	return slices.DeleteFunc(outages, func(h *claims.Host) bool {
		if !isOwnInstance(h) || !isGone(h, listings) {
			return false
		}
		if err := f.undoAdjustments(ctx, h, ownRun); err != nil {
			f.alert(fmt.Sprintf("%s no longer exists, but stays on record until its group's settings are back: %v",
				h.Name, err))
			return false
		}
		if f.claims.Forget([]roster.Identity{h.Identity}, ownRun) != nil {
			return false
		}
		d.RemoveHost(h.Identity)
		f.warn(h.Name + " no longer exists, so it no longer counts as out of service")
		for _, leftover := range h.Changes.Leftovers() {
			f.alert(fmt.Sprintf("%s was terminated while it was drained from %s", h.Name, leftover))
		}
		return true
	})
}

// isGone reports whether the listings show that an instance has been terminated. Being absent from its source shows that
// only if the source has other instances of the same account, since the credentials may now be another account's.
// An inventory never shows it, because it may list only the hosts that are running.
func isGone(h *claims.Host, listings []roster.Listing) bool {
	coversAccount := false
	for _, listing := range listings {
		for _, in := range listing.Instances {
			switch {
			case in.Driver != h.Driver || in.Account != h.Account:
			case in.ID == h.ID:
				return in.State == "terminated" || in.State == "shutting-down"
			case listing.Source == h.Source && in.Connection == nil:
				coversAccount = true
			}
		}
	}
	return coversAccount
}

// claimHosts gives each host of a rollout its claim.
func (r *run) claimHosts(outages rollout.Outages) {
	if r.lock == nil {
		return
	}
	for i, h := range r.hosts {
		earlier := outages.Selected[h.Identity()]
		isEarliers := func(ended HookElsewhere) bool { return ended.is(earlier.Outage) }
		if earlier != nil && slices.ContainsFunc(r.EndedHooks, isEarliers) {
			earlier.HookMachine = ""
		}
		r.hostRuns[i].Balancers = r.drainPlan.balancers(i)
		r.hostRuns[i].UseClaim(&rollout.Claim{
			Lock:    r.lock,
			Host:    claims.Host{Member: journal.MemberOf(h), Source: h.Source},
			Earlier: earlier,
		})
	}
}
