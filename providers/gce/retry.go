package gce

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"cloud.google.com/go/auth"
	"github.com/cenkalti/backoff/v5"
	"github.com/cloudroster/roster/internal/base/paced"
	"google.golang.org/api/googleapi"
)

// call retries a request that needs the given permission, since the client
// does not, and puts its last error into the user's terms.
func call[T any](ctx context.Context, permission string, request func() (T, error)) (T, error) {
	// Quotas refill each minute, so throttling is waited out for as long as ctx allows. Other failures get a few tries.
	const tries, withNoDeadline = 6, 2 * time.Minute
	patience := withNoDeadline
	if _, bounded := ctx.Deadline(); bounded {
		patience = 0
	}
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier, delays.MaxInterval = 200*time.Millisecond, 2, 3*time.Second
	failures, throttling := 0, error(nil)
	result, err := backoff.Retry(ctx, func() (T, error) {
		result, err := request()
		if api, ok := errors.AsType[*googleapi.Error](err); ok && throttled(api) && !filterTooCostly(api) {
			throttling = err
			if paced.Is(ctx) {
				err = backoff.Permanent(err)
			}
			return result, err
		}
		failures++
		if err != nil && (failures == tries || !transient(err)) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(patience))
	switch {
	case err == nil:
		return result, nil
	case throttling != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return result, explain(throttling, permission)
	case ctx.Err() != nil:
		return result, ctx.Err()
	}
	return result, explain(err, permission)
}

func transient(err error) bool {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code >= http.StatusInternalServerError
	}
	if token, ok := errors.AsType[*auth.Error](err); ok && token.Response != nil {
		return token.Temporary()
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// throttled looks at the error's reason and not only its status, because Compute reports rate limits as 403.
func throttled(api *googleapi.Error) bool {
	return api.Code == http.StatusTooManyRequests || hasReason(api, "rateLimitExceeded", "userRateLimitExceeded")
}
