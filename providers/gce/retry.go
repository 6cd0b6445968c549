package gce

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"cloud.google.com/go/auth"
	"google.golang.org/api/googleapi"

	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/internal/base/retry"
)

// callAPI makes a request with retries, which Google's clients do not do, and converts the final error for the user.
// permission is what the request needs, for the hint after a denial.
//
// Quotas refill every minute, so a throttled request is retried until ctx ends, or for two minutes if ctx has no
// deadline. A paced caller retries throttled requests itself. Other transient failures get a few attempts.
func callAPI[T any](ctx context.Context, permission string, request func() (T, error)) (T, error) {
	const maxFailures = 6
	_, hasDeadline := ctx.Deadline()
	defaultDeadline := time.Now().Add(2 * time.Minute)
	hasTimeLeft := func() bool { return hasDeadline || time.Now().Before(defaultDeadline) }
	backoff := retry.NewBackoff(200*time.Millisecond, 3*time.Second)
	var lastThrottle error
	failures := 0
	for {
		result, err := request()
		if err == nil {
			return result, nil
		}
		var shouldRetry bool
		if apiErr, ok := errors.AsType[*googleapi.Error](err); ok && isThrottled(apiErr) && !isFilterQuotaError(apiErr) {
			lastThrottle = err
			shouldRetry = !paced.Is(ctx)
		} else {
			failures++
			shouldRetry = failures < maxFailures && isTransient(err)
		}
		if shouldRetry && backoff.Wait(ctx) && hasTimeLeft() {
			continue
		}
		switch {
		case lastThrottle != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return result, explain(lastThrottle, permission)
		case ctx.Err() != nil:
			return result, ctx.Err()
		}
		return result, explain(err, permission)
	}
}

func isTransient(err error) bool {
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		return apiErr.Code >= http.StatusInternalServerError
	}
	if authErr, ok := errors.AsType[*auth.Error](err); ok && authErr.Response != nil {
		return authErr.Temporary()
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return !dnsErr.IsNotFound
	}
	_, isNetworkErr := errors.AsType[*net.OpError](err)
	return isNetworkErr || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isThrottled checks the error's reason as well as its status, because Compute reports a rate limit as HTTP 403.
func isThrottled(apiErr *googleapi.Error) bool {
	return apiErr.Code == http.StatusTooManyRequests || hasReason(apiErr, "rateLimitExceeded", "userRateLimitExceeded")
}
