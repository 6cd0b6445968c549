package fleet

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// An AcceptedKey is what [Fleet.AcceptKeys] did for one host.
type AcceptedKey struct {
	Key ssh.PublicKey
	// New is set unless the key was pinned already.
	New bool
	Err error
}

// AcceptKeys pins the host key that each host presents, replacing any key that was pinned before.
// It logs in only to jump hosts.
func (f *Fleet) AcceptKeys(ctx context.Context, hosts []*roster.Host) ([]AcceptedKey, error) {
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return nil, err
	}
	defer op.end()
	logins, err := op.connector.Plan(ctx, hosts)
	if err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	var jumps []*login.Target
	byDepth := map[int][]int{}
	for i, login := range logins {
		jumps = append(jumps, login.Target.Jumps...)
		depth := len(allJumps(login.Target))
		byDepth[depth] = append(byDepth[depth], i)
	}
	if err := op.connector.LoadKeys(jumps); err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	accepted := make([]AcceptedKey, len(hosts))
	// Pin a jump host's key first, because reaching the hosts behind it needs a login to the jump host.
	for _, depth := range slices.Sorted(maps.Keys(byDepth)) {
		var group errgroup.Group
		group.SetLimit(f.options.Parallel)
		for _, i := range byDepth[depth] {
			group.Go(func() error {
				a := &accepted[i]
				a.Err = logins[i].Err
				if a.Err == nil {
					a.Key, a.New, a.Err = op.connector.AcceptKey(ctx, logins[i].Target)
				}
				return ctx.Err()
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return accepted, nil
}
