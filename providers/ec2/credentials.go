package ec2

import (
	"cmp"
	"context"
	"errors"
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

	"github.com/cloudroster/roster/providers"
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
	mfa := &mfaDevice{prompt: s.Prompt}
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
			if client, ok := role.Client.(*sts.Client); ok {
				role.Client = anyRegionSTS{client: client, fallback: fallbackRegion(s)}
			}
			role.RoleSessionName = cmp.Or(role.RoleSessionName, s.RoleSessionName)
			if role.SerialNumber != nil {
				mfa.serial = *role.SerialNumber
				role.Duration = max(role.Duration, time.Hour)
			}
			role.TokenProvider = mfa.code
		}),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }),
	)
	if err != nil {
		return cfg, providers.ConfigError(err.Error(), "check aws_profile and ~/.aws/config")
	}
	if mfa.serial != "" {
		if err := mfa.askAhead(); err != nil {
			return cfg, err
		}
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

const (
	// renewEarly is how long before their end credentials are renewed, so that none expire on their way to a service.
	renewEarly = time.Minute
	// refusalLifetime is short because a refusal can end, as when the user signs in to SSO again.
	refusalLifetime = 10 * time.Second
)

// cacheCredentials fetches credentials once for all regions. It also remembers a refusal for a moment, such as a denied
// AssumeRole, so that each region does not repeat the call. It does not remember throttling or an outage.
func cacheCredentials(source aws.CredentialsProvider) aws.CredentialsProvider {
	type refusal struct {
		err *credentialsError
		at  time.Time
	}
	var last atomic.Pointer[refusal]
	retrieve := func(ctx context.Context) (aws.Credentials, error) {
		if r := last.Load(); r != nil && time.Since(r.at) < refusalLifetime {
			return aws.Credentials{}, r.err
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
			last.Store(&refusal{err: failure, at: time.Now()})
		}
		return creds, failure
	}
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(retrieve), func(o *aws.CredentialsCacheOptions) {
		if _, isCache := source.(*aws.CredentialsCache); !isCache { // a cache has already moved the expiry
			o.ExpiryWindow = renewEarly
		}
	})
}

// A credentialsError distinguishes a failure to get credentials from a failure of the call that needed them.
type credentialsError struct{ error }

func (e *credentialsError) Unwrap() error { return e.error }

// RetryableError stops the SDK from retrying the outer call, because fetching the credentials has already been retried.
func (*credentialsError) RetryableError() bool { return false }
