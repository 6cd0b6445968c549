package hosts

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A pingAttempt selects the hosts afresh, and pings each of them once.
type pingAttempt func(context.Context) ([]fleet.Result, error)

// waitForFleet repeats try until it gives at least expect results and all are ok, or until the time is up.
// It returns the results of the last attempt that ran to its end.
func waitForFleet(ctx context.Context, wait time.Duration, expect int, try pingAttempt) ([]fleet.Result, error) {
	deadline, cancel := prompting.WithTimeout(ctx, wait)
	defer cancel()
	results, err := try(ctx) // the first attempt has no deadline, so that there is always something to report
	// Each attempt lists the fleet again, so the delay is longer than usual, to stay within the clouds' rate limits.
	backoff := sshrun.ReconnectBackoff{Longest: 5 * time.Second}
	for shouldRetry(results, err, expect) && backoff.Wait(deadline, refusedLogin(results)) {
		next, nextErr := try(deadline)
		if deadline.Err() == nil {
			results = next
			err = nextErr
		}
	}
	if err == nil && len(results) < expect {
		err = fmt.Errorf("after %s there are %d of the %d hosts that were expected, and %w beyond those",
			wait, len(results), expect, fleet.ErrNoMatch)
	}
	return results, err
}

// shouldRetry reports whether another attempt could do better. That is so if no host matched, if a source failed,
// or if hosts are missing or not ok. Waiting does not fix any other error, nor a host key that was refused.
func shouldRetry(results []fleet.Result, err error, expect int) bool {
	if err != nil {
		return errors.Is(err, fleet.ErrNoMatch) || errors.Is(err, fleet.ErrDiscovery)
	}
	keyRefused := func(r fleet.Result) bool {
		return errors.Is(r.Err, hostkey.ErrChanged) || errors.Is(r.Err, hostkey.ErrForeign)
	}
	if slices.ContainsFunc(results, keyRefused) {
		return false
	}
	notOK := func(r fleet.Result) bool { return r.Status != sshrun.OK }
	return len(results) < expect || slices.ContainsFunc(results, notOK)
}

// refusedLogin returns [sshrun.ErrLoginRefused] if any host refused its login, and otherwise nil.
func refusedLogin(results []fleet.Result) error {
	if slices.ContainsFunc(results, func(r fleet.Result) bool { return r.Reason == sshrun.ReasonAuth }) {
		return sshrun.ErrLoginRefused
	}
	return nil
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
