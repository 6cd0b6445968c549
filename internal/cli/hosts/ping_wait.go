package hosts

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// waitForFleet repeats try until it gives at least expect results and all are ok, or until the time is up.
// It returns those of the last try that was not cut short.
// Finding no host, or a source that fails, is worth another try; any other error is not.
func waitForFleet(ctx context.Context, wait time.Duration, expect int, try func(context.Context) ([]fleet.Result, error)) ([]fleet.Result, error) {
	deadline, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	results, err := try(ctx) // the first has all the time that it needs, so that there is something to report
	for tries := 1; worthAnother(results, err, expect) && retry.Sleep(deadline, pauseBeforeTry(tries, results)); tries++ {
		next, nextErr := try(deadline)
		if deadline.Err() == nil {
			results = next
			err = nextErr
		}
	}
	if err == nil && len(results) < expect {
		err = fmt.Errorf("after %s there are %d of the %d hosts that were expected, and %w beyond those", wait, len(results), expect, fleet.ErrNoMatch)
	}
	return results, err
}

func worthAnother(results []fleet.Result, err error, expect int) bool {
	if err != nil {
		return errors.Is(err, fleet.ErrNoMatch) || errors.Is(err, fleet.ErrDiscovery)
	}
	if slices.ContainsFunc(results, func(r fleet.Result) bool {
		return errors.Is(r.Err, hostkey.ErrChanged) || errors.Is(r.Err, hostkey.ErrForeign)
	}) {
		return false
	}
	return len(results) < expect || slices.ContainsFunc(results, func(r fleet.Result) bool { return r.Status != sshrun.OK })
}

// pauseBeforeTry grows to five seconds, for the clouds' rate limits.
// After a refused login it grows to ten, for sshd's penalties.
func pauseBeforeTry(tries int, results []fleet.Result) time.Duration {
	if slices.ContainsFunc(results, func(r fleet.Result) bool { return r.Reason == sshrun.ReasonAuth }) {
		return min(time.Duration(tries)*3*time.Second, 10*time.Second)
	}
	return min(time.Duration(tries)*500*time.Millisecond, 5*time.Second)
}

// collectResults returns the results of a run, in the order of its hosts.
func collectResults(run iter.Seq2[fleet.Result, error]) (results []fleet.Result, _ error) {
	for result, err := range run {
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b fleet.Result) int { return a.Index - b.Index })
	return results, nil
}
