package ec2

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/cloudroster/roster/providers"
)

var (
	parentID = regexp.MustCompile(`^(r-[0-9a-z]+|ou-[0-9a-z]+-[0-9a-z]+)$`)
	roleName = regexp.MustCompile(`^[\w+=,.@/-]*$`)
)

// unlessAll returns nil for the single value "all".
func unlessAll(values []string) []string {
	if slices.Equal(values, []string{"all"}) {
		return nil
	}
	return values
}

// check finds the mistakes that the options show by themselves.
func (o settings) check() error {
	several := len(o.Profiles) > 1
	switch {
	case len(o.Organization) > 0 && len(o.RoleARNs) > 0:
		return configError("organization and role_arn both say which accounts to list", "keep one, or make two providers")
	case several && (len(o.Organization)+len(o.RoleARNs) > 0 || o.AccessKeyID != "" || o.InstanceRole):
		return configError("a list in aws_profile is one account each, so it cannot be used with organization, role_arn or id", "name one profile")
	case o.RoleName != "" && len(o.Organization) == 0:
		return configError("role_name is only for organization", "add organization: all, or use role_arn")
	case !roleName.MatchString(o.RoleName):
		return configError(fmt.Sprintf("role_name %q is not the name of a role", o.RoleName), "write only what follows role/ in its ARN")
	case (o.AccessKeyID == "") != (o.SecretAccessKey == ""):
		return configError("only one of id and key is set", "set both, or neither to use the AWS credential chain")
	}
	for _, id := range unlessAll(o.Organization) {
		if !parentID.MatchString(id) {
			return configError(fmt.Sprintf("organization %q is not the id of a root or a unit", id), "write all, or a list of ids such as r-ab12 and ou-ab12-cd34ef56")
		}
	}
	return cmp.Or(checkRegions(unlessAll(o.Regions)), checkRoles(o.RoleARNs), o.checkExcludes())
}

var (
	// The console shows an account's id as 1111-2222-3333.
	notAnAccount = regexp.MustCompile(`^(\d{4}-\d{4}-\d{4}|arn:.*|ou-[0-9a-z]{4,}-[0-9a-z]{8,})$`)
	zoneName     = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+[a-z]$`)
)

// checkExcludes refuses an entry that could match nothing, since its writer believes that those hosts are spared.
func (o settings) checkExcludes() error {
	if i := slices.IndexFunc(o.ExcludeAccounts, notAnAccount.MatchString); i >= 0 {
		return configError(fmt.Sprintf("exclude_accounts %q would match no account", o.ExcludeAccounts[i]), "write the account's name, or the 12 digits of its id")
	}
	if i := slices.IndexFunc(o.ExcludeRegions, zoneName.MatchString); i >= 0 {
		return configError(fmt.Sprintf("exclude_regions %q is a zone", o.ExcludeRegions[i]), "write its region, or leave the zone out with only")
	}
	return cmp.Or(o.ExcludeAccounts.Check(), o.ExcludeRegions.Check(), o.checkExcludedAccounts(), o.checkExcludedRegions())
}

// idPattern is an account's id, or a glob that can match one.
var idPattern = regexp.MustCompile(`^(\d{12}|[\d*?[\]!-]*[*?\]][\d*?[\]!-]*)$`)

// checkExcludedAccounts refuses a name that no account of this provider can have. Only an organization knows names.
func (o settings) checkExcludedAccounts() error {
	if len(o.Organization) > 0 {
		return nil
	}
	if len(o.RoleARNs) > 0 {
		var ids []string
		for _, role := range o.RoleARNs {
			parsed, _ := arn.Parse(role) // checkRoles reports a bad one
			ids = append(ids, parsed.AccountID)
		}
		return o.ExcludeAccounts.MustMatch("exclude_accounts", ids, "write the id of an account in role_arn")
	}
	names := slices.DeleteFunc(slices.Clone(o.ExcludeAccounts), idPattern.MatchString)
	return names.MustMatch("exclude_accounts", slices.Concat(o.Profiles, []string{o.Profile}),
		"without organization, write an aws_profile of this provider or the 12 digits of an account's id")
}

// areas are what the names of AWS regions start with.
var areas = strings.Fields("af ap ca cn eu eu-isoe eusc-de il me mx sa us us-gov us-iso us-isob us-isof")

func (o settings) checkExcludedRegions() error {
	if len(o.ExcludeRegions) == 0 {
		return nil
	}
	regions := slices.Concat(providers.RegionNames(areas, "-"), unlessAll(o.Regions), o.ExtraRegions)
	return o.ExcludeRegions.MustMatch("exclude_regions", regions, "write an AWS region such as us-east-1, or a glob such as ap-*")
}

func checkRegions(regions []string) error {
	for _, region := range regions {
		if !regionName.MatchString(region) {
			return configError(fmt.Sprintf("%q is not an AWS region", region), "write a list such as [us-east-1, eu-west-1], or all")
		}
	}
	return nil
}

func checkRoles(roles []string) error {
	seen := map[string]bool{}
	for _, role := range roles {
		parsed, err := arn.Parse(role)
		if err != nil || parsed.AccountID == "" {
			return configError(fmt.Sprintf("role_arn %q is not an ARN", role), "write it as arn:aws:iam::ACCOUNT:role/NAME")
		}
		if seen[parsed.AccountID] {
			return configError("role_arn names account "+parsed.AccountID+" twice", "keep one role for each account")
		}
		seen[parsed.AccountID] = true
	}
	return nil
}
