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

// call retries a request that needs the given permission, since the client
// does not, and puts its last error into the user's terms.
func call[T any](ctx context.Context, permission string, request func() (T, error)) (T, error) {
	// Quotas refill each minute, so throttling is waited out for as long as ctx allows. Other failures get a few tries.
	const maxFailures = 6
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		deadline = time.Now().Add(2 * time.Minute)
	}
	delays := retry.NewBackoff(200*time.Millisecond, 3*time.Second)
	var lastThrottle error
	for failures := 0; ; {
		result, err := request()
		if err == nil {
			return result, nil
		}
		var again bool
		if api, ok := errors.AsType[*googleapi.Error](err); ok && throttled(api) && !filterTooCostly(api) {
			lastThrottle = err
			again = !paced.Is(ctx)
		} else {
			failures++
			again = failures < maxFailures && transient(err)
		}
		if again && delays.Wait(ctx) && (hasDeadline || time.Now().Before(deadline)) {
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
