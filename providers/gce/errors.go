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

const renew = "run gcloud auth application-default login, or replace the service account's key"

func configError(message, hint string) error {
	return &providers.Error{Message: message, Hint: hint, Kind: providers.ErrConfig}
}

// filterTooCostly reports whether the quota that ran out is the one for lists that have a filter.
func filterTooCostly(api *googleapi.Error) bool {
	return throttled(api) && strings.Contains(strings.ReplaceAll(strings.ToLower(api.Body), "_", " "), "filtered list cost")
}

// An errorInfo is Google's own account of an error, among its details.
type errorInfo struct {
	Reason   string
	Metadata struct{ Service, Consumer string }
}

func infoOf(api *googleapi.Error) errorInfo {
	var body struct{ Error struct{ Details []errorInfo } }
	_ = json.Unmarshal([]byte(api.Body), &body) // many errors have no details
	for _, detail := range body.Error.Details {
		if detail.Reason != "" {
			return detail
		}
	}
	return errorInfo{}
}

func hasReason(api *googleapi.Error, reasons ...string) bool {
	return slices.Contains(reasons, infoOf(api).Reason) ||
		slices.ContainsFunc(api.Errors, func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) })
}

var (
	errNotFound    = errors.New("not found")
	errBadRequest  = errors.New("bad request")
	errFilterQuota = errors.New("the project's quota for lists is used up; try again later")
	// errUnauthorized is for a token that is not accepted.
	errUnauthorized = errors.New("unauthorized")
)

// An apiOff is a denial because a service is not enabled in a project, which is given by its id or number.
type apiOff struct{ service, project string }

func (apiOff) Error() string { return "the API is off" }

func (apiOff) Unwrap() error { return providers.ErrDenied }

// computeOff matches the message of an older reply, which has no details.
var computeOff = regexp.MustCompile(`Compute Engine API has not been used in project (\S+) before`)

func whichAPIIsOff(api *googleapi.Error) apiOff {
	about := infoOf(api).Metadata
	if m := computeOff.FindStringSubmatch(api.Message); m != nil && about.Service == "" {
		return apiOff{"compute.googleapis.com", m[1]}
	}
	return apiOff{about.Service, strings.TrimPrefix(about.Consumer, "projects/")}
}

func explainReply(api *googleapi.Error, permission string) error {
	e := &providers.Error{Message: fmt.Sprintf("HTTP %d", api.Code), Hint: "try again"}
	if api.Message != "" {
		e.Message += ": " + strings.TrimRight(api.Message, ". ")
	}
	switch {
	case filterTooCostly(api):
		return errFilterQuota
	case throttled(api):
		e.Kind = providers.ErrThrottled
		e.Hint = "the project is being throttled: try again later, or raise --discovery-timeout"
	case api.Code == http.StatusUnauthorized:
		e.Kind = errUnauthorized
		e.Hint = renew
	case hasReason(api, "BILLING_DISABLED"):
		e.Kind = providers.ErrDenied
		e.Hint = "enable billing for the project"
	case hasReason(api, "accessNotConfigured", "SERVICE_DISABLED"):
		e.Kind = whichAPIIsOff(api)
		e.Hint = "enable that API in the project"
	case hasReason(api, "insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"):
		e.Kind = providers.ErrDenied
		e.Hint = "the token's access scopes are too narrow: give this VM, or the login, the scope cloud-platform"
	case api.Code == http.StatusForbidden:
		e.Kind = providers.ErrDenied
		e.Hint = "grant " + permission
	case api.Code == http.StatusNotFound:
		e.Kind = errNotFound
		e.Hint = "check the project's id and its zones"
	case api.Code == http.StatusBadRequest && strings.Contains(strings.ToLower(api.Message), "unknown zone"):
		e.Kind = errBadRequest
		e.Hint = "check zones: a zone is like us-east1-b, and us-east1 is a region"
	case api.Code == http.StatusBadRequest:
		e.Kind = errBadRequest
	}
	return e
}

func explain(err error, permission string) error {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return explainReply(api, permission)
	}
	if token, ok := errors.AsType[*auth.Error](err); ok {
		return &providers.Error{Message: strings.Join(strings.Fields(token.Error()), " "), Hint: renew}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return &providers.Error{Message: request.Err.Error(), Hint: "check the credentials, endpoint and the network"}
	}
	return err
}
