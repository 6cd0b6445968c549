package discover

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// FindUsers sets Instance.Login for the hosts that have no login user, with one batch for each source.
// An error fails the whole source, so that a generated roster does not silently lose its users.
// If required is false, a lookup that the cloud denies is only a warning.
func (c *Clouds) FindUsers(ctx context.Context, hosts []*roster.Host, required bool) []roster.Failure {
	batches := map[roster.Source][]*providers.Instance{}
	for _, h := range hosts {
		mayBeUsable := h.Problem == "" || h.Cause == roster.NoJumpHost
		if h.Instance != nil && mayBeUsable && h.User() == "" {
			batches[h.Source] = append(batches[h.Source], h.Instance)
		}
	}
	calls := newCallGroup(ctx, c.Timeout)
	for source, batch := range batches {
		account, _ := c.Account(source) // a source that is not open has no provider to ask
		finder, ok := account.Provider.(providers.UserFinder)
		if !ok {
			continue
		}
		calls.start(source, func(ctx context.Context) error {
			instances := make([]providers.Instance, len(batch))
			for i, in := range batch {
				instances[i] = *in
			}
			logins, err := finder.Users(ctx, instances)
			switch denied := errors.Is(err, providers.ErrDenied); {
			case denied && required:
				return fmt.Errorf("looking up the login user: %w, or set ssh_username", err)
			case denied:
				c.Log.Warn(fmt.Sprintf("%s: the login user stays unset: %v, or set ssh_username", source, err))
				return nil
			case err != nil:
				return fmt.Errorf("looking up the login user: %w", err)
			}
			for _, in := range batch {
				if login := logins[in.ID]; netname.IsUser(login.User) {
					in.Login = login
				}
			}
			return nil
		})
	}
	return calls.wait()
}
