package fleet

import (
	"context"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Login is how and when a run would reach one host.
type Login struct {
	Host *roster.Host
	// Wave counts from 1. It is 0 for a host that is absent.
	Wave int
	// Target has the address, users and route after ~/.ssh/config has had its say. Do not change it.
	Target *login.Target
	// Err is set if the host is known to be unreachable.
	Err error
}

// Plan says what [Fleet.Run] would do with the same hosts and rollout. It reads no private key and dials nothing.
func (f *Fleet) Plan(ctx context.Context, hosts []*roster.Host, r Rollout) ([]Login, error) {
	waves, err := r.wavesOf(hosts)
	if err != nil {
		return nil, err
	}
	ctx, l, err := f.newLease(ctx)
	if err != nil {
		return nil, err
	}
	defer l.end()
	planned, err := l.Plan(ctx, hosts)
	if err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	var logins []Login
	for number, wave := range waves {
		for _, i := range wave.Hosts {
			logins = append(logins, Login{hosts[i], number + 1, planned[i].Target, planned[i].Err})
		}
	}
	for _, i := range absentIndexes(hosts) {
		logins = append(logins, Login{hosts[i], 0, planned[i].Target, planned[i].Err})
	}
	return logins, nil
}
