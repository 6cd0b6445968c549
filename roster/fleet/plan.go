package fleet

import (
	"context"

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
}

// Plan says what [Fleet.Run] would do with the same hosts and rollout. It reads no private key and dials nothing.
func (f *Fleet) Plan(ctx context.Context, hosts []*roster.Host, r Rollout) ([]Login, error) {
	waves, err := r.wavesOf(hosts)
	if err != nil {
		return nil, err
	}
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return nil, err
	}
	defer op.end()
	planned, err := op.connector.Plan(ctx, hosts)
	if err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	var logins []Login
	addWave := func(number int, indexes []int) {
		for _, i := range indexes {
			logins = append(logins, Login{Host: hosts[i], Wave: number, Target: planned[i].Target, Err: planned[i].Err})
		}
	}
	for i, wave := range waves {
		addWave(i+1, wave.Hosts)
	}
	addWave(0, absentIndexes(hosts))
	return logins, nil
}
