package ec2

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cloudroster/roster/providers"
)

var regionPattern = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// configuredRegions returns the regions to list, or nil for every enabled region.
func configuredRegions(s settings, cfg aws.Config) ([]string, error) {
	if slices.Equal(s.Regions, []string{"all"}) {
		return nil, nil
	}
	regions := slices.Concat(s.Regions, s.ExtraRegions)
	if region := sdkRegion(cfg); len(s.Regions) == 0 && region != "" {
		regions = append(regions, region)
	}
	if len(regions) == 0 {
		return nil, providers.ConfigError("no AWS region is set", "set regions in the provider, or AWS_REGION")
	}
	regions = slices.Compact(slices.Sorted(slices.Values(regions)))
	return regions, checkRegions(regions)
}

// sdkRegion returns the region that the user set in the environment or the AWS profile, or "".
// cfg.Region cannot tell, because it defaults to fallbackRegion.
func sdkRegion(cfg aws.Config) string {
	var region string
	for _, source := range cfg.ConfigSources {
		switch c := source.(type) {
		case config.EnvConfig:
			region = cmp.Or(region, c.Region)
		case config.SharedConfig:
			region = cmp.Or(region, c.Region)
		}
	}
	return region
}

// defaultRegions are the regions that are enabled in every account of the commercial partition.
// All newer regions require opting in.
var defaultRegions = []string{
	"us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1",
	"eu-west-1", "eu-west-2", "eu-west-3", "eu-central-1", "eu-north-1",
	"ap-south-1", "ap-southeast-1", "ap-southeast-2", "ap-northeast-1", "ap-northeast-2", "ap-northeast-3",
}

// otherPartitionPrefixes start the names of the regions outside the commercial partition. None requires opting in.
var otherPartitionPrefixes = []string{"cn-", "us-gov-", "us-iso", "eu-iso", "eusc-"}

func isCommercial(region string) bool {
	return !slices.ContainsFunc(otherPartitionPrefixes,
		func(prefix string) bool { return strings.HasPrefix(region, prefix) })
}

// enabledByDefault reports whether a region can be used without opting in.
func enabledByDefault(region string) bool {
	return slices.Contains(defaultRegions, region) || !isCommercial(region)
}

// defaultRegion returns a region that every commercial account has, and that is not excluded if there is one.
func defaultRegion(excluded providers.Globs) string {
	first := slices.IndexFunc(defaultRegions, func(region string) bool { return !excluded.Match(region) })
	return defaultRegions[max(first, 0)]
}

// fallbackRegions holds a region for each partition other than the commercial one.
var fallbackRegions = map[string]string{
	"aws-cn":     "cn-northwest-1",
	"aws-us-gov": "us-gov-west-1",
	"aws-eusc":   "eusc-de-east-1",
}

// fallbackRegion returns the region for STS and DescribeRegions calls when the SDK has no region. It picks a region
// that is enabled by default, because the caller's account may not have opted in to a region that a role's account has.
func fallbackRegion(s settings) string {
	isUsable := func(region string) bool { return enabledByDefault(region) && !s.ExcludeRegions.Match(region) }
	if i := slices.IndexFunc(s.Regions, isUsable); i >= 0 {
		return s.Regions[i]
	}
	var role arn.ARN
	if len(s.RoleARNs) > 0 {
		role, _ = arn.Parse(s.RoleARNs[0]) // settings.check has already refused a malformed ARN
	}
	return cmp.Or(fallbackRegions[role.Partition], defaultRegion(s.ExcludeRegions))
}

// Regions implements providers.Regional.
func (a *account) Regions(ctx context.Context) ([]string, error) {
	regions := a.regions
	if regions == nil {
		var err error
		regions, err = a.enabledRegions(ctx)
		if err != nil {
			return nil, err
		}
	}
	isExcluded := func(region string) bool { return a.excludeRegions.Match(region) }
	return slices.DeleteFunc(slices.Clone(regions), isExcluded), nil
}

func (a *account) enabledRegions(ctx context.Context) ([]string, error) {
	out, err := a.api(a.homeRegion).describeRegions(ctx, &awsec2.DescribeRegionsInput{})
	if err != nil {
		return nil, explainListing(err, "ec2:DescribeRegions")
	}
	var regions []string
	for _, r := range out.Regions {
		if aws.ToString(r.OptInStatus) != "not-opted-in" {
			regions = append(regions, aws.ToString(r.RegionName))
		}
	}
	if len(regions) == 0 {
		return nil, &providers.Error{
			Message: "DescribeRegions returned no region",
			Hint:    "check endpoint, or list the regions",
		}
	}
	slices.Sort(regions)
	return regions, nil
}
