package discover

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// findUsers fills Instance.Login for the hosts that have no user, with one
// batch for each source, if ask agrees. A denial only leaves them unset,
// since it will be the same next time; any other error fails the source.
func (f *Fleet) findUsers(ctx context.Context, hosts []*roster.Host, ask func(*roster.Host) bool) []Failure {
	batches := map[roster.Source][]*providers.Instance{}
	for _, h := range hosts {
		if h.Instance != nil && h.Problem == "" && h.User() == "" && ask(h) {
			batches[h.Source] = append(batches[h.Source], h.Instance)
		}
	}
	r := f.newRound(ctx)
	for source, batch := range batches {
		p, _ := f.Provider(source)
		finder, ok := p.(providers.UserFinder)
		if !ok {
			continue
		}
		r.start(source, func(ctx context.Context) error {
			instances := make([]providers.Instance, len(batch))
			for i, in := range batch {
				instances[i] = *in
			}
			logins, err := finder.Users(ctx, instances)
			if errors.Is(err, providers.ErrDenied) {
				f.log.Warn(fmt.Sprintf("%s: the login user stays unset: %v, or set ssh_username", source, err))
				return nil
			}
			if err != nil {
				return fmt.Errorf("looking up the login user: %w", err)
			}
			for _, in := range batch {
				if login := logins[in.ID]; roster.ValidUser(login.User) {
					in.Login = login
				}
			}
			return nil
		})
	}
	return r.wait()
}
