// Package ec2 lists and drains Amazon EC2 instances, and keeps a team's state in S3.
//
// Depending on the config, [Driver] opens one account for each role or AWS profile, a single account for the
// credentials themselves, or a [providers.Directory] for an organization. Each account's provider implements all the
// other optional interfaces of package providers, except LoginAdviser.
package ec2

import (
	"context"

	"github.com/cloudroster/roster/providers"
)

// settings say which accounts and regions to list, and with what credentials.
// The zero value uses the SDK's credential chain and region.
type settings struct {
	// Regions to list. The single value "all" means every enabled region.
	Regions []string
	// ExtraRegions are listed as well as Regions or the SDK's region.
	ExtraRegions []string
	// Profiles name profiles in the shared AWS config, and each is one account. Profile is the one that is being opened.
	Profiles []string
	Profile  string
	// AccessKeyID and SecretAccessKey are static credentials.
	AccessKeyID, SecretAccessKey string
	// InstanceRole takes credentials from the instance metadata service alone.
	InstanceRole bool
	// RoleARNs are roles to assume with the credentials above. Each role is one account.
	RoleARNs   []string
	ExternalID string
	// RoleSessionName names the sessions of assumed roles.
	RoleSessionName string
	// Organization is "all", or the ids of roots and organizational units. It selects every active account under them.
	Organization []string
	// RoleName is the role to assume in each account of the organization except the caller's own.
	// The default is OrganizationAccountAccessRole.
	RoleName string
	// ExcludeAccounts match an account's id, name or profile, and ExcludeRegions a region.
	ExcludeAccounts, ExcludeRegions providers.Globs
	// Endpoint replaces the API's URL.
	Endpoint string
	// EICEDuration is the longest that a tunnel through an Instance Connect Endpoint asks to last.
	EICEDuration string
	// Prompt asks for an MFA code.
	Prompt func(question string) (string, error)
}

// Driver returns the "ec2" driver. Providers opened through one Driver share
// the credentials of an AWS profile, so its MFA code is asked for once.
func Driver() providers.Driver {
	configs := new(configCache)
	return providers.Driver{
		Name: "ec2",
		Keys: []providers.Key{
			{Name: "regions", List: true},
			{Name: "location", SaltDefault: "us-east-1"},
			{Name: "endpoint"},
			{Name: "aws_profile", List: true},
			{Name: "id"},
			{Name: "key"},
			{Name: "role_arn", List: true},
			{Name: "external_id"},
			{Name: "role_session_name"},
			{Name: "eice_max_duration"},
			{Name: "organization", List: true},
			{Name: "role_name"},
			{Name: "exclude_accounts", List: true},
			{Name: "exclude_regions", List: true},
		},
		Open: func(ctx context.Context, c providers.Config) ([]providers.Account, error) {
			return open(ctx, configs, settingsFrom(c))
		},
		Check:   func(c providers.Config) error { return settingsFrom(c).check() },
		Ambient: hasAmbientCredentials,
		Suggest: suggest,
		Setup:   "set AWS_PROFILE, or AWS keys, and AWS_REGION",
		Tunnels: []providers.TunnelKind{{Name: "ssm"}, {Name: "eice"}},
		IDs:     providers.IDShape{Prefix: "i-", Digits: "0123456789abcdef", Reserved: []int{8, 17}},
		Filters: func(fact string) bool { return filterName(fact) != "" },
		Buckets: &providers.BucketKind{
			Scheme: "s3",
			Open: func(ctx context.Context, c providers.BucketConfig) (providers.Bucket, error) {
				return openBucket(ctx, configs, c)
			},
		},
	}
}

func settingsFrom(c providers.Config) settings {
	s := settings{
		Regions:         c.Values["regions"],
		ExtraRegions:    c.Locations,
		Profiles:        c.Values["aws_profile"],
		Organization:    c.Values["organization"],
		RoleName:        c.Get("role_name"),
		ExcludeAccounts: c.Values["exclude_accounts"],
		ExcludeRegions:  c.Values["exclude_regions"],
		AccessKeyID:     c.Get("id"),
		SecretAccessKey: c.Get("key"),
		RoleARNs:        c.Values["role_arn"],
		ExternalID:      c.Get("external_id"),
		RoleSessionName: c.Get("role_session_name"),
		EICEDuration:    c.Get("eice_max_duration"),
		Endpoint:        c.Endpoint(),
		Prompt:          c.Prompt,
	}
	if len(s.Regions) == 0 {
		s.Regions = c.Values["location"]
	}
	// salt-cloud uses this value of id or key to select the instance's role.
	const saltInstanceRole = "use-instance-role-credentials"
	if s.AccessKeyID == saltInstanceRole || s.SecretAccessKey == saltInstanceRole {
		s.AccessKeyID = ""
		s.SecretAccessKey = ""
		s.InstanceRole = true
	}
	return s
}
