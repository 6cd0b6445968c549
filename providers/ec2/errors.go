package ec2

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/cloudroster/roster/providers"
)

const renew = "renew the credentials (aws sso login, or new keys)"

var hints = map[string]string{
	"AuthFailure":           "either the credentials are wrong or the account has not opted in to this region",
	"OptInRequired":         "opt in to this region, or take it out of regions",
	"ExpiredToken":          renew,
	"ExpiredTokenException": renew,
	"RequestExpired":        renew + ", and check this machine's clock",
	"InvalidClientTokenId":  "check the access key, or " + renew,
	"SignatureDoesNotMatch": "check the secret key",
	"RequestLimitExceeded":  "the account is being throttled: try again later",
	"Throttling":            "the account is being throttled: try again later",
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
		e := &providers.Error{Message: api.ErrorCode() + ": " + strings.TrimRight(message, ". "), Hint: hints[api.ErrorCode()]}
		switch denied := isDenial(api.ErrorCode()); {
		case denied && noCredentials:
			e.Hint = "allow sts:AssumeRole in the role's trust policy, and check external_id"
		case denied:
			e.Kind, e.Hint = providers.ErrDenied, "allow "+action+" in IAM and in any service control policy"
		case e.Hint == "" && noCredentials:
			e.Hint = renew
		case e.Hint == "":
			e.Hint = "try again"
		}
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

func isDenial(code string) bool {
	return code == "UnauthorizedOperation" || code == "AccessDenied" || code == "AccessDeniedException"
}
