package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

// sessions holds one SDK config for each AWS profile. AWS accepts an MFA code
// once, so two providers on one profile must not each log in.
type sessions struct {
	mu        sync.Mutex
	byProfile map[[2]string]aws.Config
}

func (s *sessions) load(ctx context.Context, o settings) (aws.Config, error) {
	switch {
	case o.AccessKeyID != "":
		return loadConfig(ctx, o, credentials.NewStaticCredentialsProvider(o.AccessKeyID, o.SecretAccessKey, ""))
	case o.InstanceRole:
		return loadConfig(ctx, o, ec2rolecreds.New())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{o.Profile, sharedEndpoint(o.Endpoint)}
	if cfg, ok := s.byProfile[key]; ok {
		return cfg, nil
	}
	cfg, err := loadConfig(ctx, o, nil)
	if err != nil {
		return cfg, err
	}
	if s.byProfile == nil {
		s.byProfile = map[[2]string]aws.Config{}
	}
	s.byProfile[key] = cfg
	return cfg, nil
}

// loadConfig reads the SDK's config. With nil creds it uses the SDK's chain.
func loadConfig(ctx context.Context, o settings, creds aws.CredentialsProvider) (aws.Config, error) {
	var mfaSerial string
	var mfaCode atomic.Pointer[string]
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(o.Profile),
		config.WithCredentialsProvider(creds),
		config.WithBaseEndpoint(sharedEndpoint(o.Endpoint)),
		config.WithRetryer(newRetryer),
		config.WithLogger(logging.Nop{}),
		// A profile that assumes a role needs some region for STS.
		config.WithDefaultRegion(seedRegion(o)),
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			useEndpoint(role, sharedEndpoint(o.Endpoint))
			if role.SerialNumber != nil {
				mfaSerial = *role.SerialNumber
				role.Duration = max(role.Duration, time.Hour)
			}
			role.TokenProvider = func() (string, error) {
				if code := mfaCode.Swap(nil); code != nil {
					return *code, nil
				}
				return "", errors.New("the MFA code is used up")
			}
		}),
	)
	if err != nil {
		return cfg, configError(err.Error(), "check aws_profile and ~/.aws/config")
	}
	if mfaSerial != "" {
		// Asking now keeps the user's typing outside the discovery deadline.
		if o.Prompt == nil {
			return cfg, fmt.Errorf("%s needs an MFA code and there is no terminal to ask on; use credentials without MFA here", mfaSerial)
		}
		code, err := o.Prompt("MFA code for " + mfaSerial)
		if err != nil {
			return cfg, err
		}
		mfaCode.Store(&code)
	}
	cfg.Credentials = cached(cfg.Credentials)
	return cfg, nil
}

// useEndpoint sends a profile's AssumeRole where all other calls go. The SDK
// builds that client before it has read the endpoint.
func useEndpoint(role *stscreds.AssumeRoleOptions, endpoint string) {
	if ignore, _ := strconv.ParseBool(os.Getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")); !ignore {
		endpoint = cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL"))
	}
	if client, ok := role.Client.(*sts.Client); ok && endpoint != "" && client.Options().BaseEndpoint == nil {
		role.Client = sts.New(client.Options(), func(o *sts.Options) { o.BaseEndpoint = &endpoint })
	}
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 6
		o.MaxBackoff = 4 * time.Second
		// The SDK's default retry quota runs out under sustained throttling, just when
		// retries are needed, so it is turned off.
		o.RateLimiter = ratelimit.None
	})
}

// cached fetches credentials once for all regions, and remembers a refusal so
// that each region does not ask again. Throttling and outages are no refusal.
func cached(source aws.CredentialsProvider) aws.CredentialsProvider {
	var refusal atomic.Pointer[credentialsError]
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		if err := refusal.Load(); err != nil {
			return aws.Credentials{}, err
		}
		creds, err := source.Retrieve(ctx)
		// boto, and so Salt and Ansible, also take the token from this older variable. The Go SDK does not.
		if creds.Source == config.CredentialsSourceName && creds.SessionToken == "" {
			creds.SessionToken = os.Getenv("AWS_SECURITY_TOKEN")
		}
		if err == nil {
			return creds, nil
		}
		failure, nested := errors.AsType[*credentialsError](err)
		if !nested {
			failure = &credentialsError{err}
		}
		if _, answered := errors.AsType[smithy.APIError](err); answered && !newRetryer().IsErrorRetryable(err) {
			refusal.Store(failure)
		}
		return creds, failure
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// A credentialsError tells a failure to get credentials from a failure of the call that needed them.
type credentialsError struct{ error }

func (e *credentialsError) Unwrap() error { return e.error }

// RetryableError stops the SDK from multiplying the retries already made for the credentials.
func (*credentialsError) RetryableError() bool { return false }
