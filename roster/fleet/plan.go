package fleet

import (
	"cmp"
	"context"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Login says how a run would reach one host, and in which wave.
type Login struct {
	Host *roster.Host
	// Wave counts from 1. It is 0 for a host that is absent.
	Wave int
	// Target has the address, users and route with ~/.ssh/config applied. Do not change it.
	Target *login.Target
	// Err is set if the host is known to be unreachable.
	Err error
	// Skipped is set if the host would be skipped because of hosts that are out of service.
	Skipped error
	// Memberships are what a rollout with [Drain] would take the host out of.
	Memberships []providers.Membership
}

// Plan says what [Fleet.Run] would do with the same hosts and rollout. It reads no private key and dials no host.
func (f *Fleet) Plan(ctx context.Context, hosts []*roster.Host, r Rollout) ([]Login, error) {
	claimed := new(claims.Document)
	var err error
	if r.locksHosts() {
		if claimed, err = f.claims.Read(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(errs.OfKind(ErrConfig, r.checkHooks()), f.checkReboots(ctx, hosts, r)); err != nil {
		return nil, err
	}
	toDrain, err := f.planDrain(ctx, hosts, r, claimed)
	if err != nil {
		return nil, err
	}
	if err := f.checkLeftLocally(hosts, r, toDrain); err != nil {
		return nil, err
	}
	outages := f.findOutages(claimed, hosts, r, toDrain)
	f.alertOfOthers(outages)
	schedule, err := r.newSchedule(hosts, outages)
	if err != nil {
		return nil, err
	}
	if r.Drain != nil {
		toDrain.coordinator = f.newCoordinator(r, claimed, nil)
		if err := f.checkWaves(ctx, toDrain, r, schedule); err != nil {
			return nil, err
		}
	}
	schedule.Parallel = f.wantedParallel(r)
	skipped := predictSkips(ctx, schedule, hosts, outages)
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return nil, err
	}
	defer op.end()
	planned, err := op.connector.Plan(ctx, hosts)
	if err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	if _, err := r.jumpLocksFor(hosts, planned); err != nil {
		return nil, err
	}
	var logins []Login
	addWave := func(number int, indexes []int) {
		for _, i := range indexes {
			logins = append(logins, Login{
				Host:        hosts[i],
				Wave:        number,
				Target:      planned[i].Target,
				Err:         planned[i].Err,
				Skipped:     skipped[i],
				Memberships: toDrain.memberships(i, claimed),
			})
		}
	}
	for i, wave := range schedule.Waves {
		addWave(i+1, wave.Hosts)
	}
	addWave(0, absentIndexes(hosts))
	return logins, nil
}

// predictSkips returns why each host would be skipped, or nil, if every host that starts is ok.
func predictSkips(ctx context.Context, s waves.Schedule, hosts []*roster.Host, outages rollout.Outages) []error {
	skipped := make([]error, len(hosts))
	if len(s.OutOfService) == 0 {
		return skipped
	}
	s.Work = func(i int) waves.Outcome {
		if earlier := outages.Selected[hosts[i].Identity()]; earlier != nil && earlier.CannotRestore != nil {
			skipped[i] = cause.ErrDrained
			return waves.Outcome{Skipped: true, OutOfService: true}
		}
		return waves.Outcome{OK: true}
	}
	s.Skip = func(i int, _ waves.Reason) { skipped[i] = cause.ErrTooManyOutOfService }
	s.Done = func(int) {}
	s.Run(ctx)
	return skipped
}
