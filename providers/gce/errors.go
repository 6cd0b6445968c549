package gce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"github.com/cenkalti/backoff/v5"
	"google.golang.org/api/googleapi"

	"github.com/cloudroster/roster/providers"
)

const renew = "run gcloud auth application-default login, or replace the service account's key"

func configError(message, hint string) error {
	return &providers.Error{Message: message, Hint: hint, Kind: providers.ErrConfig}
}

// call retries a request that needs the given permission, since the client
// does not, and puts its last error into the user's terms.
func call[T any](ctx context.Context, permission string, request func() (T, error)) (T, error) {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier = 200*time.Millisecond, 2
	result, err := backoff.Retry(ctx, func() (T, error) {
		result, err := request()
		if err != nil && !transient(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(delays), backoff.WithMaxTries(6))
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	}
	return result, explain(err, permission)
}

func transient(err error) bool {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return throttled(api) || api.Code >= http.StatusInternalServerError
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
	return api.Code == http.StatusTooManyRequests || slices.ContainsFunc(api.Errors, func(item googleapi.ErrorItem) bool {
		return item.Reason == "rateLimitExceeded" || item.Reason == "userRateLimitExceeded"
	})
}

var errNotFound = errors.New("not found")

func explain(err error, permission string) error {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		e := &providers.Error{Message: fmt.Sprintf("HTTP %d", api.Code), Hint: "try again"}
		if api.Message != "" {
			e.Message += ": " + strings.TrimRight(api.Message, ". ")
		}
		switch {
		case throttled(api):
			e.Hint = "the project is being throttled: try again later"
		case api.Code == http.StatusUnauthorized:
			e.Hint = renew
		case api.Code == http.StatusForbidden:
			e.Kind, e.Hint = providers.ErrDenied, "grant "+permission+", and check that the API is enabled"
		case api.Code == http.StatusNotFound:
			e.Kind, e.Hint = errNotFound, "check the project's id and its zones"
		}
		return e
	}
	if token, ok := errors.AsType[*auth.Error](err); ok {
		return &providers.Error{Message: strings.Join(strings.Fields(token.Error()), " "), Hint: renew}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return &providers.Error{Message: request.Err.Error(), Hint: "check the credentials, endpoint and the network"}
	}
	return err
}
