package ec2

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/providers"
)

var (
	parentIDPattern    = regexp.MustCompile(`^(r-[0-9a-z]+|ou-[0-9a-z]+-[0-9a-z]+)$`)
	sessionNamePattern = regexp.MustCompile(`^([\w+=,.@-]{2,64})?$`)
	roleNamePattern    = regexp.MustCompile(`^[\w+=,.@/-]*$`)
)

// eiceDuration returns zero if the setting is unset or malformed.
func (s settings) eiceDuration() time.Duration {
	duration, _ := units.Duration(s.EICEDuration)
	return duration
}

// unlessAll returns values, or nil if values is the single word "all".
func unlessAll(values []string) []string {
	if slices.Equal(values, []string{"all"}) {
		return nil
	}
	return values
}

// check validates the settings without reading any file or calling any API.
func (s settings) check() error {
	hasOwnCredentials := s.AccessKeyID != "" || s.InstanceRole
	switch {
	case len(s.Organization) > 0 && len(s.RoleARNs) > 0:
		return providers.ConfigError("organization and role_arn both say which accounts to list",
			"keep one, or make two providers")
	case len(s.Profiles) > 1 && (s.assumesRoles() || hasOwnCredentials):
		return providers.ConfigError(
			"a list in aws_profile is one account each, so it cannot be used with organization, role_arn or id",
			"name one profile")
	case s.RoleName != "" && len(s.Organization) == 0:
		return providers.ConfigError("role_name is only for organization", "add organization: all, or use role_arn")
	case !roleNamePattern.MatchString(s.RoleName):
		return providers.ConfigError(fmt.Sprintf("role_name %q is not the name of a role", s.RoleName),
			"write only what follows role/ in its ARN")
	case !sessionNamePattern.MatchString(s.RoleSessionName):
		return providers.ConfigError(fmt.Sprintf("role_session_name %q is not one that AWS takes", s.RoleSessionName),
			"write 2 to 64 letters, digits or +=,.@_-")
	case s.EICEDuration != "" && (s.eiceDuration() < time.Second || s.eiceDuration() > time.Hour):
		return providers.ConfigError(fmt.Sprintf("eice_max_duration %q is not from 1s to 1h", s.EICEDuration),
			"write the longest that your policy allows, such as 30m")
	case (s.AccessKeyID == "") != (s.SecretAccessKey == ""):
		return providers.ConfigError("only one of id and key is set", "set both, or neither to use the AWS credential chain")
	}
	for _, id := range unlessAll(s.Organization) {
		if !parentIDPattern.MatchString(id) {
			return providers.ConfigError(fmt.Sprintf("organization %q is not the id of a root or a unit", id),
				"write all, or a list of ids such as r-ab12 and ou-ab12-cd34ef56")
		}
	}
	return cmp.Or(checkRegions(unlessAll(s.Regions)), checkRoles(s.RoleARNs), s.checkExcludes())
}

var (
	// notAnAccount matches what users may write in place of an account's id: the id as the console shows it
	// (1111-2222-3333), an ARN, or the id of an organizational unit.
	notAnAccount = regexp.MustCompile(`^(\d{4}-\d{4}-\d{4}|arn:.*|ou-[0-9a-z]{4,}-[0-9a-z]{8,})$`)
	zonePattern  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+[a-z]$`)
)

// checkExcludes refuses an exclude_accounts or exclude_regions entry that can never match. Such an entry is dangerous,
// because the user believes that commands will not run on those hosts.
func (s settings) checkExcludes() error {
	if i := slices.IndexFunc(s.ExcludeAccounts, notAnAccount.MatchString); i >= 0 {
		return providers.ConfigError(fmt.Sprintf("exclude_accounts %q would match no account", s.ExcludeAccounts[i]),
			"write the account's name, or the 12 digits of its id")
	}
	if i := slices.IndexFunc(s.ExcludeRegions, zonePattern.MatchString); i >= 0 {
		return providers.ConfigError(fmt.Sprintf("exclude_regions %q is a zone", s.ExcludeRegions[i]),
			"write its region, or exclude the zone with the key only")
	}
	return cmp.Or(s.ExcludeAccounts.Check(), s.ExcludeRegions.Check(), s.checkExcludedAccounts(), s.checkExcludedRegions())
}

// accountIDGlob matches an account's id, or a glob that could match an id.
var accountIDGlob = regexp.MustCompile(`^(\d{12}|[\d*?[\]!-]*[*?\]][\d*?[\]!-]*)$`)

// checkExcludedAccounts refuses an entry that no account of this provider can match.
// Account names are known only with organization, where Accounts checks them after listing.
func (s settings) checkExcludedAccounts() error {
	if len(s.Organization) > 0 {
		return nil
	}
	if len(s.RoleARNs) > 0 {
		var ids []string
		for _, role := range s.RoleARNs {
			parsed, _ := arn.Parse(role) // checkRoles reports a bad one
			ids = append(ids, parsed.AccountID)
		}
		return s.ExcludeAccounts.MustMatch("exclude_accounts", ids, "write the id of an account in role_arn")
	}
	names := slices.DeleteFunc(slices.Clone(s.ExcludeAccounts), accountIDGlob.MatchString)
	return names.MustMatch("exclude_accounts", s.Profiles,
		"without organization, write an aws_profile of this provider or the 12 digits of an account's id")
}

// regionPrefixes are the geographic areas that the names of AWS regions start with.
var regionPrefixes = strings.Fields("af ap ca cn eu eu-isoe eusc-de il me mx sa us us-gov us-iso us-isob us-isof")

func (s settings) checkExcludedRegions() error {
	if len(s.ExcludeRegions) == 0 {
		return nil
	}
	regions := slices.Concat(providers.RegionNames(regionPrefixes, "-"), unlessAll(s.Regions), s.ExtraRegions)
	return s.ExcludeRegions.MustMatch("exclude_regions", regions,
		"write an AWS region such as us-east-1, or a glob such as ap-*")
}

func checkRegions(regions []string) error {
	for _, region := range regions {
		if !regionPattern.MatchString(region) {
			return providers.ConfigError(fmt.Sprintf("%q is not an AWS region", region),
				"write a list such as [us-east-1, eu-west-1], or all")
		}
	}
	return nil
}

func checkRoles(roles []string) error {
	seen := map[string]bool{}
	for _, role := range roles {
		parsed, err := arn.Parse(role)
		if err != nil || parsed.AccountID == "" {
			return providers.ConfigError(fmt.Sprintf("role_arn %q is not an ARN", role), "write it as arn:aws:iam::ACCOUNT:role/NAME")
		}
		if seen[parsed.AccountID] {
			return providers.ConfigError("role_arn names account "+parsed.AccountID+" twice", "keep one role for each account")
		}
		seen[parsed.AccountID] = true
	}
	return nil
}
