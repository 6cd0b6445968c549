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

// splitUser parts USER@NAME. An @ that belongs to the target, as in E@web, @failed or tag.Owner=a@b, stays in the
// name. A user's name may hold an @ itself, as in ann@example.com@web-1.
func splitUser(word string) (user, name string) {
	name = word
	for startsWithUser(name) {
		_, name, _ = strings.Cut(name, "@")
	}
	return strings.TrimSuffix(strings.TrimSuffix(word, name), "@"), name
}

func startsWithUser(word string) bool {
	before, _, found := strings.Cut(word, "@")
	saltForm := len(before) == 1 && 'A' <= before[0] && before[0] <= 'Z'
	return found && !saltForm && netname.IsUser(before)
}

// triedAtOnce keeps a few dead hosts from costing a timeout each, without logging in to a whole fleet.
const triedAtOnce = 4

var errAnotherAnswered = errors.New("another host answered first")

// onFirstToAnswer logs in to the hosts, a few at a time, and does the work on the first that lets
// it in and on no other. It returns that host's result or, if none answered, the result of each.
func onFirstToAnswer(ctx context.Context, f *fleet.Fleet, hosts []*roster.Host, work fleet.Work) (results []fleet.Result, err error) {
	for wave := range slices.Chunk(hosts, triedAtOnce) {
		chosen, failures, err := race(ctx, f, wave, work)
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

func race(ctx context.Context, f *fleet.Fleet, hosts []*roster.Host, work fleet.Work) (chosen *fleet.Result, failures []fleet.Result, err error) {
	var winner atomic.Pointer[roster.Host]
	undecided, decide := context.WithCancel(ctx)
	defer decide()
	// The run's context ends to stop the other logins, so the work gets ctx.
	attempt := func(_ context.Context, s *fleet.Session) error {
		if !winner.CompareAndSwap(nil, s.Host) {
			return errAnotherAnswered
		}
		decide()
		return work(ctx, s)
	}
	for result, err := range f.Run(undecided, hosts, attempt, fleet.Rollout{}) {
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
