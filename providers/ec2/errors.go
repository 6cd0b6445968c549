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

const renewHint = "renew the credentials (aws sso login, or new keys)"

var hintsByCode = map[string]string{
	"AuthFailure":           "either the credentials are wrong or the account has not opted in to this region",
	"OptInRequired":         "opt in to this region, or leave it out with regions or exclude_regions",
	"ExpiredToken":          renewHint,
	"ExpiredTokenException": renewHint,
	"RequestExpired":        renewHint + ", and check this machine's clock",
	"InvalidClientTokenId":  "check the access key, or " + renewHint,
	"InvalidAccessKeyId":    "check the access key, or " + renewHint,
	"SignatureDoesNotMatch": "check the secret key",
	"RegionDisabledException": "activate STS in that region, in the account's IAM settings, " +
		"or set AWS_REGION to another",

	"TargetNotConnected": "check that the instance runs the SSM agent, has a role that allows it, " +
		"and can reach ssmmessages",
	"AWSOrganizationsNotInUseException": "this account is in no organization: " +
		"use other credentials, or remove organization",
	"ParentNotFoundException": "check the ids in organization",
}

// explain converts an SDK error to an error for the user. action is the IAM action that the failed call needs.
func explain(err error, action string) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	credentialsErr, fromCredentials := errors.AsType[*credentialsError](err)
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		// The encoded part is a kilobyte that only sts:DecodeAuthorizationMessage can read.
		message, _, _ := strings.Cut(apiErr.ErrorMessage(), " Encoded authorization failure message")
		e := explainCode(apiErr.ErrorCode(), action, fromCredentials)
		// When a service rejects a signature, it quotes the request, including the session token.
		e.Message = apiErr.ErrorCode() + ": " + strings.TrimRight(redact.Credentials(message), ". ")
		return e
	}
	if fromCredentials {
		return &providers.Error{
			Message: "no usable AWS credentials: " + credentialsErr.Error(),
			Hint:    "set aws_profile, or " + renewHint,
		}
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return &providers.Error{Message: urlErr.Err.Error(), Hint: "check the region's name, endpoint and the network"}
	}
	return err
}

// explainCode returns the Hint and the Kind for an AWS error code.
// fromCredentials means that the error came from getting the credentials, not from the call that needed them.
func explainCode(code, action string, fromCredentials bool) *providers.Error {
	switch {
	case isDenial(code) && fromCredentials:
		return &providers.Error{
			Hint: "check that the role exists, allow sts:AssumeRole in its trust policy, and check external_id; " +
				"or leave the account out with exclude_accounts",
		}
	case isDenial(code) && strings.HasPrefix(action, "organizations:"):
		return &providers.Error{
			Kind: providers.ErrDenied,
			Hint: "allow " + action + ", and use credentials of the management account or a delegated administrator",
		}
	case isDenial(code):
		return &providers.Error{
			Kind: providers.ErrDenied,
			Hint: "allow " + action + " in IAM and in any service control policy",
		}
	case isThrottle(code):
		return &providers.Error{Kind: providers.ErrThrottled, Hint: "the account is being throttled: try again later"}
	case fromCredentials:
		return &providers.Error{Hint: cmp.Or(hintsByCode[code], renewHint)}
	}
	return &providers.Error{Hint: cmp.Or(hintsByCode[code], "try again")}
}

// errorCode returns the AWS error code in err, or "" if err is not an API error.
func errorCode(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

func isDenial(code string) bool {
	return code == "UnauthorizedOperation" || code == "AccessDenied" || code == "AccessDeniedException"
}

func isThrottle(code string) bool {
	_, throttle := retry.DefaultThrottleErrorCodes[code]
	return throttle
}

// explainListing is explain for a call that a listing cannot do without. A policy may deny a region or an account on
// purpose, so the hint for a denial also says how to exclude it.
func explainListing(err error, action string) error {
	explained := explain(err, action)
	if e, ok := errors.AsType[*providers.Error](explained); ok && errors.Is(e, providers.ErrDenied) {
		e.Hint += ", or leave this out with exclude_regions or exclude_accounts"
	}
	return explained
}
