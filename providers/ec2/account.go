package ec2

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// A scope holds the settings that all the accounts of a provider share.
type scope struct {
	regions         []string // nil for every enabled region
	excludeAccounts providers.Globs
	excludeRegions  providers.Globs
	endpoint        string
	// eiceDuration is the longest that a tunnel through an Instance Connect Endpoint asks to last, or zero.
	eiceDuration time.Duration
}

// An account is the provider for one AWS account.
type account struct {
	scope
	// cfg holds the account's credentials. Its region is where STS is called to assume roles.
	cfg aws.Config
	// homeRegion is the region for calls about the whole account, such as DescribeRegions.
	homeRegion string
	// name is the account's name in AWS Organizations, if it was found there.
	name atomic.Pointer[string]

	// These cache the clients of each region. Each SDK client has its own connection pool, so making a new client for
	// every call would leave a socket open each time.
	apis         lazy.Map[ec2API]
	loginAPIs    lazy.Map[*loginAPI]
	balancerAPIs lazy.Map[*balancerAPI]
	// connectEndpoints caches the Instance Connect Endpoints of each VPC.
	connectEndpoints lazy.Map[*lazy.Value[[]connectEndpoint]]
	// credentialVariables caches the result of serveCredentials.
	credentialVariables lazy.Value[[]string]
}

// open returns the accounts that s describes. It makes no API call.
func open(ctx context.Context, configs *configCache, s settings) ([]providers.Account, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	profiles := slices.Compact(slices.Sorted(slices.Values(s.Profiles)))
	if len(profiles) == 0 {
		profiles = []string{""}
	}
	var all []providers.Account
	for _, profile := range profiles {
		// With organization or role_arn, the profile only supplies the credentials for assuming
		// roles, so exclude_accounts does not apply to it.
		if !s.assumesRoles() && s.ExcludeAccounts.Match(profile) {
			continue
		}
		s.Profile = profile
		accounts, err := openProfile(ctx, configs, s)
		if err != nil {
			return nil, err
		}
		all = append(all, accounts...)
	}
	return all, nil
}

// assumesRoles reports whether the accounts are reached by assuming a role in each.
func (s settings) assumesRoles() bool { return len(s.Organization) > 0 || len(s.RoleARNs) > 0 }

// openProfile returns the accounts that are reached with one set of credentials.
func openProfile(ctx context.Context, configs *configCache, s settings) ([]providers.Account, error) {
	cfg, err := configs.load(ctx, s)
	if err != nil {
		return nil, err
	}
	regions, err := configuredRegions(s, cfg)
	if err != nil {
		return nil, err
	}
	cfg.Region = cmp.Or(sdkRegion(cfg), fallbackRegion(s))
	caller := &account{
		scope: scope{
			regions:         regions,
			excludeAccounts: s.ExcludeAccounts,
			excludeRegions:  s.ExcludeRegions,
			endpoint:        s.Endpoint,
			eiceDuration:    s.eiceDuration(),
		},
		cfg:        cfg,
		homeRegion: cfg.Region,
	}
	// A policy may deny every call in an excluded region.
	if s.ExcludeRegions.Match(caller.homeRegion) && isCommercial(caller.homeRegion) {
		caller.homeRegion = defaultRegion(s.ExcludeRegions)
	}
	switch {
	case len(s.Organization) > 0:
		return []providers.Account{{Provider: newOrganization(caller, s)}}, nil
	case len(s.RoleARNs) > 0:
		return caller.openRoles(s), nil
	}
	return []providers.Account{{Name: credentialsName(s), Provider: caller}}, nil
}

// openRoles returns an account for each role that is not excluded. The roles are assumed with a's credentials.
func (a *account) openRoles(s settings) []providers.Account {
	var accounts []providers.Account
	assumer := newRoleAssumer(sts.NewFromConfig(a.cfg), s)
	for _, role := range s.RoleARNs {
		parsed, _ := arn.Parse(role) // settings.check has already refused a malformed ARN
		if s.ExcludeAccounts.Match(parsed.AccountID) {
			continue
		}
		accounts = append(accounts, providers.Account{
			Name:     parsed.AccountID,
			ID:       parsed.AccountID,
			Provider: a.withCredentials(assumer.credentials(role)),
		})
	}
	return accounts
}

// withCredentials returns an account that has a's settings and other credentials.
func (a *account) withCredentials(credentials aws.CredentialsProvider) *account {
	other := &account{
		scope:      a.scope,
		cfg:        a.cfg,
		homeRegion: a.homeRegion,
	}
	other.cfg.Credentials = cacheCredentials(credentials)
	// The other account may not have opted in to the caller's region.
	if !enabledByDefault(other.homeRegion) {
		other.homeRegion = defaultRegion(a.excludeRegions)
	}
	return other
}

// credentialsName names an account after its credentials, because finding its id would take an API call.
// The name follows the word "account" in messages.
func credentialsName(s settings) string {
	switch {
	case s.AccessKeyID != "":
		return "of the configured key"
	case s.InstanceRole:
		return "of the instance role"
	case s.Profile != "":
		return "of aws_profile " + s.Profile
	}
	return "of the default credentials"
}

// Identity implements providers.Identifier.
func (a *account) Identity(ctx context.Context) (string, error) {
	client := sts.NewFromConfig(a.cfg, func(o *sts.Options) { o.Region = a.homeRegion })
	caller, err := getCallerIdentity(ctx, client)
	if err != nil {
		return "", explain(err, "sts:GetCallerIdentity")
	}
	return caller.String(), nil
}
