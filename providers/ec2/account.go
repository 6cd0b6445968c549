package ec2

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cloudroster/roster/providers"
)

// A scope is what all the accounts of a provider share.
type scope struct {
	regions                         []string // nil for every enabled region
	excludeAccounts, excludeRegions providers.Globs
	endpoint                        string
}

// An account is the provider for one AWS account.
type account struct {
	scope
	// cfg has the region in which STS is asked, and home is the one in which the account is asked for its regions.
	cfg  aws.Config
	home string
	// name is the account's name in AWS Organizations, if it was found there.
	name atomic.Pointer[string]
	// apis and logins hold the clients for each region in use. Each client has its own pool of
	// connections, so a new one for every call would leave a socket open each time.
	apis, logins sync.Map
	// endpoints holds the Instance Connect Endpoints of each VPC in use.
	endpoints sync.Map
}

func (s *sessions) open(ctx context.Context, o settings) ([]providers.Account, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	profiles := slices.Compact(slices.Sorted(slices.Values(o.Profiles)))
	if len(profiles) == 0 {
		profiles = []string{o.Profile}
	}
	var all []providers.Account
	for _, o.Profile = range profiles {
		// With organization or role_arn, the profile only gives the credentials to assume
		// roles with, so exclude_accounts does not apply to it.
		if len(o.Organization)+len(o.RoleARNs) == 0 && o.ExcludeAccounts.Match(o.Profile) {
			continue
		}
		accounts, err := s.openProfile(ctx, o)
		if err != nil {
			return nil, err
		}
		all = append(all, accounts...)
	}
	return all, nil
}

func (s *sessions) openProfile(ctx context.Context, o settings) ([]providers.Account, error) {
	cfg, err := s.load(ctx, o)
	if err != nil {
		return nil, err
	}
	regions, err := regionsOf(o, cfg)
	if err != nil {
		return nil, err
	}
	cfg.Region = cmp.Or(sdkRegion(cfg), seedRegion(o))
	caller := &account{scope: scope{regions, o.ExcludeAccounts, o.ExcludeRegions, o.Endpoint}, cfg: cfg, home: cfg.Region}
	switch {
	case len(o.Organization) > 0:
		return []providers.Account{{Provider: newOrganization(caller, o)}}, nil
	case len(o.RoleARNs) > 0:
		return caller.openRoles(o), nil
	}
	return []providers.Account{{Name: credentialsName(o), Provider: caller}}, nil
}

func (a *account) openRoles(o settings) []providers.Account {
	var accounts []providers.Account
	client := sts.NewFromConfig(a.cfg)
	for _, role := range o.RoleARNs {
		parsed, _ := arn.Parse(role) // it has been checked
		accounts = append(accounts, providers.Account{Name: parsed.AccountID, ID: parsed.AccountID, Provider: a.with(assume(client, role, o.ExternalID))})
	}
	return slices.DeleteFunc(accounts, func(a providers.Account) bool { return o.ExcludeAccounts.Match(a.ID) })
}

// with returns another account, which is entered with other credentials.
func (a *account) with(credentials aws.CredentialsProvider) *account {
	other := &account{scope: a.scope, cfg: a.cfg, home: a.home}
	other.cfg.Credentials = cached(credentials)
	if !everyAccountHas(other.home) {
		other.home = "us-east-1"
	}
	return other
}

func assume(client *sts.Client, role, externalID string) aws.CredentialsProvider {
	return stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = "roster"
		o.Duration = time.Hour
		if externalID != "" {
			o.ExternalID = &externalID
		}
	})
}

// credentialsName stands in for the account's number, which only an API call could tell.
func credentialsName(o settings) string {
	switch {
	case o.AccessKeyID != "":
		return "of the configured key"
	case o.InstanceRole:
		return "of the instance role"
	case o.Profile != "":
		return "of aws_profile " + o.Profile
	}
	return "of the default credentials"
}

// Identity implements providers.Identifier.
func (a *account) Identity(ctx context.Context) (string, error) {
	caller, err := callerOf(ctx, sts.NewFromConfig(a.cfg, func(o *sts.Options) { o.Region = a.home }))
	if err != nil {
		return "", explain(err, "sts:GetCallerIdentity")
	}
	return caller.String(), nil
}
