package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Drain makes a rollout take each instance out of its load balancers and scaling groups before anything else,
// and put it back after everything else. The rollout does not start if a host is in none.
type Drain struct {
	// AllowOutage allows draining the last healthy member of a group.
	AllowOutage bool
	// AdjustGroup allows changing a group's settings, such as its minimum size, while its members are drained.
	AdjustGroup bool
}

// A drainPlan is what a run knows of its hosts' load balancers. The zero value is that of a run without [Drain].
type drainPlan struct {
	// hosts has an element for each host of the run, which is nil if the host is absent.
	hosts []*drain.Host
	// neighbors are instances outside the run that are out of service, and may be in the same groups.
	neighbors []*drain.Host
	// groups are those that the hosts are in, or have been drained from.
	groups      []providers.Group
	coordinator *drain.Coordinator
}

func (p drainPlan) present() []*drain.Host {
	return slices.DeleteFunc(slices.Clone(p.hosts), func(h *drain.Host) bool { return h == nil })
}

// inGroups returns the hosts that the scan has found as members of the run's groups.
func (p drainPlan) inGroups() map[roster.Identity]bool {
	found := map[roster.Identity]bool{}
	for _, h := range slices.Concat(p.present(), p.neighbors) {
		found[h.Identity] = slices.ContainsFunc(h.Found, func(m providers.Membership) bool {
			return m.Health.IsSettled() && slices.Contains(p.groups, m.Group)
		})
	}
	return found
}

// drainer returns the driver that can drain the instances of a source, or nil.
func (f *Fleet) drainer(source roster.Source) providers.Drainer {
	if f.simulation.Drainer != nil {
		return f.simulation.Drainer
	}
	account, _ := f.clouds.Account(source) // a source that is not open has no provider to ask
	drainer, _ := account.Provider.(providers.Drainer)
	return drainer
}

// drainHosts returns an element for each host, which is nil if the host is absent or no driver can drain it.
func (f *Fleet) drainHosts(hosts []*roster.Host) []*drain.Host {
	drainHosts := make([]*drain.Host, len(hosts))
	for i, h := range hosts {
		if drainer := f.drainer(h.Source); drainer != nil && !h.Absent {
			drainHosts[i] = drain.NewHost(h, drainer)
		}
	}
	return drainHosts
}

// planDrain finds the memberships of a run's hosts. claimed says which of them are drained already.
func (f *Fleet) planDrain(
	ctx context.Context, hosts []*roster.Host, r Rollout, claimed *claims.Document,
) (p drainPlan, err error) {
	if r.Drain == nil {
		return p, nil
	}
	p.hosts = f.drainHosts(hosts)
	var unsupported []string
	var toDrain []*drain.Host
	for i, h := range hosts {
		record := claimed.Host(h.Identity())
		switch {
		case h.Absent:
		case p.hosts[i] == nil:
			unsupported = append(unsupported, h.Name)
		case record != nil && (record.Drained || record.Changes != nil):
			p.groups = append(p.groups, record.Changes.Groups()...)
		case r.Resume == nil || !r.Resume.WorkHasEnded(i):
			toDrain = append(toDrain, p.hosts[i])
		}
	}
	if len(unsupported) > 0 {
		return p, fmt.Errorf("--drain needs instances that a cloud provider of the config has listed, which %s is not; "+
			"for any other host, use --before and --after", target.Brief(unsupported))
	}
	if r.isRelease() { // it only undoes what is on record
		return p, nil
	}
	if p.neighbors, err = f.findNeighbors(ctx, p.present(), claimed); err != nil {
		return p, err
	}
	if err := f.scan(ctx, slices.Concat(p.present(), p.neighbors)); err != nil {
		return p, err
	}
	p.groups = append(p.groups, drain.Groups(p.present())...)
	return p, drain.CheckMemberships(toDrain)
}

// findNeighbors returns the other instances of the hosts' sources that are out of service, unless --drain has taken
// them out. Their records do not say which groups they are in, so the scan must look for them too.
func (f *Fleet) findNeighbors(ctx context.Context, hosts []*drain.Host, claimed *claims.Document) ([]*drain.Host, error) {
	wanted := map[roster.Source][]*providers.Instance{}
	for _, record := range claimed.Hosts {
		isOwn := slices.ContainsFunc(hosts, func(h *drain.Host) bool { return h.Identity == record.Identity })
		i := slices.IndexFunc(hosts, func(h *drain.Host) bool {
			isSameAccount := h.Identity.Driver == record.Driver && h.Identity.Account == record.Account
			return isSameAccount && h.Source.Region == record.Source.Region
		})
		if !isOwn && i >= 0 && record.ID != "" && record.Changes == nil {
			source := hosts[i].Source
			wanted[source] = append(wanted[source], &providers.Instance{Driver: record.Driver, ID: record.ID})
		}
	}
	var neighbors []*drain.Host
	for source, instances := range wanted {
		listed, err := f.clouds.Relist(ctx, source, instances)
		if err != nil {
			return nil, err
		}
		for _, in := range listed {
			if slices.ContainsFunc(instances, func(other *providers.Instance) bool { return other.ID == in.ID }) {
				neighbors = append(neighbors, drain.NewHost(&roster.Host{Instance: &in, Source: source}, f.drainer(source)))
			}
		}
	}
	return neighbors, nil
}

func (f *Fleet) scan(ctx context.Context, hosts []*drain.Host) error {
	const noticeDelay = 5 * time.Second
	notice := time.AfterFunc(noticeDelay, func() {
		f.options.Log.Info("still finding the hosts' load balancers; the cloud limits how fast roster may ask")
	})
	defer notice.Stop()
	return drain.Scan(ctx, hosts)
}

// newCoordinator returns a coordinator that knows of the hosts that are drained already. confirm may be nil.
func (f *Fleet) newCoordinator(r Rollout, claimed *claims.Document, confirm func(context.Context) error) *drain.Coordinator {
	options := drain.Options{AcceptGone: r.isRelease(), Confirm: confirm, Warn: f.alert}
	if r.Drain != nil {
		options.AllowOutage = r.Drain.AllowOutage
		options.AdjustGroup = r.Drain.AdjustGroup
	}
	return drain.NewCoordinator(options, claimed.Changes())
}

// checkWaves returns an error if a wave of the schedule could not be drained.
func (f *Fleet) checkWaves(ctx context.Context, p drainPlan, r Rollout, s waves.Schedule) error {
	outsideRun := 0
	for _, i := range s.OutOfService {
		if i < 0 {
			outsideRun++
		}
	}
	s.Parallel = f.wantedParallel(r)
	var planned []drain.Wave
	for _, wave := range s.Waves {
		limit := s.Limit(wave) - outsideRun
		if limit <= 0 {
			break // the run gets no further, and says why
		}
		hosts := make([]*drain.Host, len(wave.Hosts))
		for n, i := range wave.Hosts {
			hosts[n] = p.hosts[i]
		}
		planned = append(planned, drain.Wave{Hosts: hosts, Limit: limit})
	}
	adjustments, err := p.coordinator.CheckWaves(ctx, planned)
	for _, a := range adjustments {
		f.options.Log.Info(fmt.Sprintf("--adjust-group changes %s while hosts are drained", a))
	}
	return err
}

// memberships returns what the host at an index is drained from, or would be.
func (p drainPlan) memberships(i int, claimed *claims.Document) []providers.Membership {
	if p.hosts == nil || p.hosts[i] == nil {
		return nil
	}
	memberships := slices.Clone(p.hosts[i].Found)
	if record := claimed.Host(p.hosts[i].Identity); record != nil && record.Changes != nil {
		for _, m := range record.Changes.Memberships {
			if !slices.ContainsFunc(memberships, m.Is) {
				m.Health = "drained"
				memberships = append(memberships, m)
			}
		}
	}
	return memberships
}

// balancers returns the part of the host at an index, or nil.
func (p drainPlan) balancers(i int) *rollout.Balancers {
	if p.hosts == nil || p.hosts[i] == nil {
		return nil
	}
	return &rollout.Balancers{Coordinator: p.coordinator, Host: p.hosts[i]}
}

// lockGroups finds the groups of the run's hosts, and locks them. The hosts must be locked already,
// or another run could have one of them drained during the scan.
func (r *run) lockGroups(ctx context.Context) (err error) {
	if r.Drain == nil {
		return nil
	}
	if r.drainPlan, err = r.fleet.planDrain(ctx, r.hosts, r.Rollout, r.lock.Before); err != nil {
		return notStarted(ctx, err)
	}
	return r.awaitLock(ctx, func() error { return r.lock.LockGroups(ctx, r.drainPlan.groups) })
}

// checkDrain returns an error if the run's waves could not be drained, or its hosts not be put back.
func (r *run) checkDrain(ctx context.Context) error {
	if r.Drain == nil {
		return nil
	}
	r.drainPlan.coordinator = r.fleet.newCoordinator(r.Rollout, r.lock.Before, r.lock.Confirm)
	if err := r.fleet.checkWaves(ctx, r.drainPlan, r.Rollout, r.schedule); err != nil {
		return notStarted(ctx, err)
	}
	return notStarted(ctx, errors.Join(drain.CheckPermissions(ctx, r.drainPlan.present())...))
}

// notStarted returns the error for a check that has kept a run from starting. err may be nil.
func notStarted(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("nothing was started: %w", err)
}

// undoAdjustments restores the settings that were changed for the sake of an instance that no longer exists.
func (f *Fleet) undoAdjustments(ctx context.Context, h *claims.Host, ownRun string) error {
	if h.Changes == nil || len(h.Changes.Adjustments) == 0 {
		return nil
	}
	claimed, err := f.claims.Read()
	if err != nil {
		return err
	}
	if err := claimed.CheckGroupsUnlocked(h.Changes.Groups(), ownRun); err != nil {
		return err
	}
	return f.newCoordinator(Rollout{}, claimed, nil).UndoAdjustments(ctx, h.Identity, f.drainer(h.Source))
}
