package ec2

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/providers"
)

const renew = "renew the credentials (aws sso login, or new keys)"

var hints = map[string]string{
	"AuthFailure":             "either the credentials are wrong or the account has not opted in to this region",
	"OptInRequired":           "opt in to this region, or leave it out with regions or exclude_regions",
	"ExpiredToken":            renew,
	"ExpiredTokenException":   renew,
	"RequestExpired":          renew + ", and check this machine's clock",
	"InvalidClientTokenId":    "check the access key, or " + renew,
	"SignatureDoesNotMatch":   "check the secret key",
	"RegionDisabledException": "activate STS in that region, in the account's IAM settings, or set AWS_REGION to another",

	"TargetNotConnected":                "check that the instance runs the SSM agent, has a role that allows it, and can reach ssmmessages",
	"AWSOrganizationsNotInUseException": "this account is in no organization: use other credentials, or remove organization",
	"ParentNotFoundException":           "check the ids in organization",
}

func configError(message, hint string) error {
	return &providers.Error{Message: message, Hint: hint, Kind: providers.ErrConfig}
}

// explain puts an SDK error from a call that needs the given IAM action into the user's terms.
func explain(err error, action string) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	creds, noCredentials := errors.AsType[*credentialsError](err)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		// The encoded part is a kilobyte that only sts:DecodeAuthorizationMessage can read.
		message, _, _ := strings.Cut(api.ErrorMessage(), " Encoded authorization failure message")
		e := explainCode(api.ErrorCode(), action, noCredentials)
		// A service that finds a signature wrong quotes the request, and with it the session token.
		e.Message = api.ErrorCode() + ": " + strings.TrimRight(redact.Credentials(message), ". ")
		return e
	}
	if noCredentials {
		return &providers.Error{Message: "no usable AWS credentials: " + creds.Error(), Hint: "set aws_profile, or " + renew}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return &providers.Error{Message: request.Err.Error(), Hint: "check the region's name, endpoint and the network"}
	}
	return err
}

// explainCode returns the hint and the kind for an error's code. It may have come from getting the credentials.
func explainCode(code, action string, ofCredentials bool) *providers.Error {
	switch {
	case isDenial(code) && ofCredentials:
		return &providers.Error{Hint: "check that the role exists, allow sts:AssumeRole in its trust policy, and check external_id; or leave the account out with exclude_accounts"}
	case isDenial(code) && strings.HasPrefix(action, "organizations:"):
		return &providers.Error{Kind: providers.ErrDenied, Hint: "allow " + action + ", and use credentials of the management account or a delegated administrator"}
	case isDenial(code):
		return &providers.Error{Kind: providers.ErrDenied, Hint: "allow " + action + " in IAM and in any service control policy"}
	case isThrottle(code):
		return &providers.Error{Kind: providers.ErrThrottled, Hint: "the account is being throttled: try again later"}
	case ofCredentials:
		return &providers.Error{Hint: cmp.Or(hints[code], renew)}
	}
	return &providers.Error{Hint: cmp.Or(hints[code], "try again")}
}

func isDenial(code string) bool {
	return code == "UnauthorizedOperation" || code == "AccessDenied" || code == "AccessDeniedException"
}

func isThrottle(code string) bool {
	_, throttle := retry.DefaultThrottleErrorCodes[code]
	return throttle
}

// explainListing is explain for a call without which a source fails. A policy may well deny it on purpose.
func explainListing(err error, action string) error {
	explained := explain(err, action)
	if e, ok := errors.AsType[*providers.Error](explained); ok && errors.Is(e, providers.ErrDenied) {
		e.Hint += ", or leave this out with exclude_regions or exclude_accounts"
	}
	return explained
}
