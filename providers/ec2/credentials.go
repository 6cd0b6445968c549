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

// A configCache holds one SDK config for each AWS profile. AWS accepts an MFA code
// only once, so two providers that use one profile must share a login.
type configCache struct {
	mu      sync.Mutex
	configs map[configKey]aws.Config
}

type configKey struct{ profile, endpoint string }

// load returns the SDK config for s. Static keys and the instance role need no MFA code, so they are not cached.
func (c *configCache) load(ctx context.Context, s settings) (aws.Config, error) {
	switch {
	case s.AccessKeyID != "":
		return loadConfig(ctx, s, credentials.NewStaticCredentialsProvider(s.AccessKeyID, s.SecretAccessKey, ""))
	case s.InstanceRole:
		return loadConfig(ctx, s, ec2rolecreds.New())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := configKey{profile: s.Profile, endpoint: emulatorEndpoint(s.Endpoint)}
	if cfg, ok := c.configs[key]; ok {
		return cfg, nil
	}
	cfg, err := loadConfig(ctx, s, nil)
	if err != nil {
		return cfg, err
	}
	if c.configs == nil {
		c.configs = map[configKey]aws.Config{}
	}
	c.configs[key] = cfg
	return cfg, nil
}

// loadConfig loads the SDK's config. If creds is nil, it uses the SDK's default credential chain.
func loadConfig(ctx context.Context, s settings, creds aws.CredentialsProvider) (aws.Config, error) {
	var mfaSerial string
	var mfaCode atomic.Pointer[string]
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(s.Profile),
		config.WithCredentialsProvider(creds),
		config.WithBaseEndpoint(emulatorEndpoint(s.Endpoint)),
		config.WithRetryer(newRetryer),
		config.WithLogger(logging.Nop{}),
		// A profile that assumes a role needs some region for STS.
		config.WithDefaultRegion(fallbackRegion(s)),
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			useEndpoint(role, emulatorEndpoint(s.Endpoint))
			if role.SerialNumber != nil {
				mfaSerial = *role.SerialNumber
				role.Duration = max(role.Duration, time.Hour)
			}
			role.TokenProvider = func() (string, error) {
				if code := mfaCode.Swap(nil); code != nil {
					return *code, nil
				}
				return "", errors.New("the MFA code has already been used")
			}
		}),
	)
	if err != nil {
		return cfg, configError(err.Error(), "check aws_profile and ~/.aws/config")
	}
	if mfaSerial != "" {
		// Prompt now, so that the time the user takes to type does not count against the discovery timeout.
		if s.Prompt == nil {
			return cfg, fmt.Errorf(
				"%s needs an MFA code and there is no terminal to ask on; use credentials without MFA here", mfaSerial)
		}
		code, err := s.Prompt("MFA code for " + mfaSerial)
		if err != nil {
			return cfg, err
		}
		mfaCode.Store(&code)
	}
	cfg.Credentials = cacheCredentials(cfg.Credentials)
	return cfg, nil
}

// useEndpoint sends a profile's AssumeRole call to the same endpoint as all other calls.
// It is needed because the SDK builds the STS client for that call before it reads the endpoint.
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

// cacheCredentials fetches credentials once for all regions. It also caches a permanent error, such as a denied
// AssumeRole, so that each region does not repeat the call. It does not cache throttling or an outage.
func cacheCredentials(source aws.CredentialsProvider) aws.CredentialsProvider {
	var permanentErr atomic.Pointer[credentialsError]
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		if err := permanentErr.Load(); err != nil {
			return aws.Credentials{}, err
		}
		creds, err := source.Retrieve(ctx)
		// boto, and therefore Salt and Ansible, also read the token from this older variable. The Go SDK does not.
		if creds.Source == config.CredentialsSourceName && creds.SessionToken == "" {
			creds.SessionToken = os.Getenv("AWS_SECURITY_TOKEN")
		}
		if err == nil {
			return creds, nil
		}
		failure, alreadyWrapped := errors.AsType[*credentialsError](err)
		if !alreadyWrapped {
			failure = &credentialsError{err}
		}
		if _, isAPIError := errors.AsType[smithy.APIError](err); isAPIError && !newRetryer().IsErrorRetryable(err) {
			permanentErr.Store(failure)
		}
		return creds, failure
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// A credentialsError distinguishes a failure to get credentials from a failure of the call that needed them.
type credentialsError struct{ error }

func (e *credentialsError) Unwrap() error { return e.error }

// RetryableError stops the SDK from retrying the outer call, because fetching the credentials has already been retried.
func (*credentialsError) RetryableError() bool { return false }
