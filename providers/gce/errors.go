package gce

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/auth"
	"google.golang.org/api/googleapi"

	"github.com/cloudroster/roster/providers"
)

const renewHint = "run gcloud auth application-default login, or replace the service account's key"

// isFilterQuotaError reports whether the request exceeded the separate quota for filtered lists.
func isFilterQuotaError(apiErr *googleapi.Error) bool {
	if !isThrottled(apiErr) {
		return false
	}
	body := strings.ReplaceAll(strings.ToLower(apiErr.Body), "_", " ")
	return strings.Contains(body, "filtered list cost")
}

// An errorInfo is the google.rpc.ErrorInfo among the details of an error.
type errorInfo struct {
	Reason   string
	Metadata struct{ Service, Consumer string }
}

func infoOf(apiErr *googleapi.Error) errorInfo {
	var body struct{ Error struct{ Details []errorInfo } }
	_ = json.Unmarshal([]byte(apiErr.Body), &body) // many errors have no details
	for _, detail := range body.Error.Details {
		if detail.Reason != "" {
			return detail
		}
	}
	return errorInfo{}
}

func hasReason(apiErr *googleapi.Error, reasons ...string) bool {
	matches := func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) }
	return slices.Contains(reasons, infoOf(apiErr).Reason) || slices.ContainsFunc(apiErr.Errors, matches)
}

var (
	errNotFound   = errors.New("not found")
	errBadRequest = errors.New("bad request")
	// errNoChange means that an instance is already in a group that it is added to, or is not in one that it is to leave.
	errNoChange    = errors.New("the group is already so")
	errNetwork     = errors.New("no answer")
	errServer      = errors.New("the service failed")
	errFilterQuota = errors.New("the project's quota for lists is used up; try again later")
	// errUnauthorized means that the API did not accept the access token.
	errUnauthorized = errors.New("unauthorized")
)

// An apiDisabledError is a denial because a service is not enabled in a project. project is an id or a number.
type apiDisabledError struct{ service, project string }

func (apiDisabledError) Error() string { return "the API is off" }

func (apiDisabledError) Unwrap() error { return providers.ErrDenied }

// computeDisabledMessage matches the message of an older reply, which has no details.
var computeDisabledMessage = regexp.MustCompile(`Compute Engine API has not been used in project (\S+) before`)

func newAPIDisabledError(apiErr *googleapi.Error) apiDisabledError {
	metadata := infoOf(apiErr).Metadata
	if m := computeDisabledMessage.FindStringSubmatch(apiErr.Message); m != nil && metadata.Service == "" {
		return apiDisabledError{service: "compute.googleapis.com", project: m[1]}
	}
	return apiDisabledError{service: metadata.Service, project: strings.TrimPrefix(metadata.Consumer, "projects/")}
}

func explainAPIError(apiErr *googleapi.Error, permission string) error {
	e := &providers.Error{Message: fmt.Sprintf("HTTP %d", apiErr.Code), Hint: "try again"}
	if apiErr.Message != "" {
		e.Message += ": " + strings.TrimRight(apiErr.Message, ". ")
	}
	switch {
	case isFilterQuotaError(apiErr):
		return errFilterQuota
	case isThrottled(apiErr):
		e.Kind = providers.ErrThrottled
		e.Hint = "the project is being throttled: try again later, or raise --discovery-timeout"
	case apiErr.Code == http.StatusUnauthorized:
		e.Kind = errUnauthorized
		e.Hint = renewHint
	case hasReason(apiErr, "BILLING_DISABLED"):
		e.Kind = providers.ErrDenied
		e.Hint = "enable billing for the project"
	case hasReason(apiErr, "accessNotConfigured", "SERVICE_DISABLED"):
		e.Kind = newAPIDisabledError(apiErr)
		e.Hint = "enable that API in the project"
	case hasReason(apiErr, "insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"):
		e.Kind = providers.ErrDenied
		e.Hint = "the token's access scopes are too narrow: give this VM, or the login, the scope cloud-platform"
	case hasReason(apiErr, "memberAlreadyExists", "memberNotFound"):
		e.Kind = errNoChange
	case apiErr.Code == http.StatusForbidden:
		e.Kind = providers.ErrDenied
		e.Hint = "grant " + permission
	case apiErr.Code == http.StatusNotFound:
		e.Kind = errNotFound
		e.Hint = "check the project's id and its zones"
	case apiErr.Code == http.StatusBadRequest && strings.Contains(strings.ToLower(apiErr.Message), "unknown zone"):
		e.Kind = errBadRequest
		e.Hint = "check zones: a zone is like us-east1-b, and us-east1 is a region"
	case apiErr.Code == http.StatusBadRequest:
		e.Kind = errBadRequest
	case apiErr.Code >= http.StatusInternalServerError:
		e.Kind = errServer
	}
	return e
}

// explain converts an error from Google's libraries to an error for the user.
// permission is what the failed request needs.
func explain(err error, permission string) error {
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		return explainAPIError(apiErr, permission)
	}
	if authErr, ok := errors.AsType[*auth.Error](err); ok {
		return &providers.Error{Message: strings.Join(strings.Fields(authErr.Error()), " "), Hint: renewHint}
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return &providers.Error{
			Message: urlErr.Err.Error(),
			Hint:    "check the credentials, endpoint and the network",
			Kind:    errNetwork,
		}
	}
	return err
}
