package hosts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// splitUser splits USER@NAME. An @ that belongs to the target, as in E@web, @failed or tag.Owner=a@b, stays in the
// name. A user's name may hold an @ itself, as in ann@example.com@web-1.
func splitUser(word string) (user, name string) {
	name = word
	for startsWithUser(name) {
		_, name, _ = strings.Cut(name, "@")
	}
	prefix := strings.TrimSuffix(word, name)
	return strings.TrimSuffix(prefix, "@"), name
}

func startsWithUser(word string) bool {
	before, _, found := strings.Cut(word, "@")
	saltForm := len(before) == 1 && 'A' <= before[0] && before[0] <= 'Z'
	return found && !saltForm && netname.IsUser(before)
}

// triedAtOnce is how many logins --any attempts in parallel. Trying one at a time would cost a timeout
// for each dead host, and trying all at once would log in to the whole fleet.
const triedAtOnce = 4

var errAnotherAnswered = errors.New("another host answered first")

// onFirstToAnswer logs in to the hosts, a few at a time, and does the work only on the first host that accepts
// the login. It returns that host's result or, if none answered, the result of every host.
func onFirstToAnswer(ctx context.Context, f *fleet.Fleet, hosts []*roster.Host, work fleet.Work) ([]fleet.Result, error) {
	var results []fleet.Result
	for wave := range slices.Chunk(hosts, triedAtOnce) {
		chosen, failures, err := raceLogins(ctx, f, wave, work)
		if err != nil {
			return nil, err
		}
		if chosen != nil {
			return []fleet.Result{*chosen}, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		results = append(results, failures...)
	}
	return results, nil
}

// raceLogins logs in to all the hosts at once, and does the work on the first to accept. chosen is nil if none did.
func raceLogins(
	ctx context.Context, f *fleet.Fleet, hosts []*roster.Host, work fleet.Work,
) (chosen *fleet.Result, failures []fleet.Result, err error) {
	var winner atomic.Pointer[roster.Host]
	loginCtx, cancelLogins := context.WithCancel(ctx)
	defer cancelLogins()
	// The winner cancels loginCtx to stop the other logins. Its work gets ctx, so that it is not cancelled too.
	attempt := func(_ context.Context, s *fleet.Session) error {
		if !winner.CompareAndSwap(nil, s.Host) {
			return errAnotherAnswered
		}
		cancelLogins()
		return work(ctx, s)
	}
	for result, err := range f.Run(loginCtx, hosts, attempt, fleet.Rollout{}) {
		switch {
		case err != nil:
			return nil, nil, err
		case result.Host == winner.Load():
			chosen = &result
		default:
			failures = append(failures, result)
		}
	}
	slices.SortFunc(failures, func(a, b fleet.Result) int { return a.Index - b.Index })
	return chosen, failures, nil
}
