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

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func regionsOf(o settings, cfg aws.Config) ([]string, error) {
	if slices.Equal(o.Regions, []string{"all"}) {
		return nil, nil
	}
	regions := slices.Concat(o.Regions, o.ExtraRegions)
	if region := sdkRegion(cfg); len(o.Regions) == 0 && region != "" {
		regions = append(regions, region)
	}
	if len(regions) == 0 {
		return nil, configError("no AWS region is set", "set regions in the provider, or AWS_REGION")
	}
	regions = slices.Compact(slices.Sorted(slices.Values(regions)))
	return regions, checkRegions(regions)
}

// sdkRegion is the region that the user gave the SDK, as opposed to the seed region.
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

// optInFree are the regions that every account in the commercial partition has.
// All that came after them need opting in.
var optInFree = strings.Fields(`us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 eu-west-1 eu-west-2 eu-west-3
	eu-central-1 eu-north-1 ap-south-1 ap-southeast-1 ap-southeast-2 ap-northeast-1 ap-northeast-2 ap-northeast-3`)

// everyAccountHas reports whether a region needs no opting in. None does in the other partitions.
func everyAccountHas(region string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(region, prefix) }
	return slices.Contains(optInFree, region) || slices.ContainsFunc([]string{"cn-", "us-gov-", "us-iso", "eu-iso", "eusc-"}, hasPrefix)
}

var partitionSeeds = map[string]string{
	"aws-cn":     "cn-northwest-1",
	"aws-us-gov": "us-gov-west-1",
	"aws-eusc":   "eusc-de-east-1",
}

// seedRegion is where to ask STS and DescribeRegions when the SDK has no region. The caller
// may not have opted in to a region that a role's account has, so it is one that needs no opting in.
func seedRegion(o settings) string {
	if i := slices.IndexFunc(o.Regions, everyAccountHas); i >= 0 {
		return o.Regions[i]
	}
	var role arn.ARN
	if len(o.RoleARNs) > 0 {
		role, _ = arn.Parse(o.RoleARNs[0]) // settings.check has already refused a malformed ARN
	}
	return cmp.Or(partitionSeeds[role.Partition], "us-east-1")
}

// Regions implements providers.Regional.
func (a *account) Regions(ctx context.Context) ([]string, error) {
	regions := a.regions
	err := error(nil)
	if regions == nil {
		regions, err = a.enabledRegions(ctx)
	}
	return slices.DeleteFunc(slices.Clone(regions), func(region string) bool { return a.excludeRegions.Match(region) }), err
}

func (a *account) enabledRegions(ctx context.Context) ([]string, error) {
	out, err := a.api(a.home).regions(ctx, &awsec2.DescribeRegionsInput{})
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
		return nil, &providers.Error{Message: "DescribeRegions returned no region", Hint: "check endpoint, or list the regions"}
	}
	slices.Sort(regions)
	return regions, nil
}
