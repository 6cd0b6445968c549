package ec2

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cloudroster/roster/providers"
)

// An account is the provider for one AWS account.
type account struct {
	cfg      aws.Config
	regions  []string // nil for every enabled region
	endpoint string
	// apis holds an api for each region in use. Each client has its own pool of
	// connections, so a new one for every call would leave a socket open each time.
	apis sync.Map
}

func (s *sessions) open(ctx context.Context, o Options) ([]providers.Account, error) {
	cfg, err := s.load(ctx, o)
	if err != nil {
		return nil, err
	}
	regions, err := regionsOf(o, cfg)
	if err != nil {
		return nil, err
	}
	if len(regions) > 0 {
		cfg.Region = regions[0]
	}
	if len(o.RoleARNs) == 0 {
		return []providers.Account{{Name: credentialsName(o), Provider: &account{cfg: cfg, regions: regions, endpoint: o.Endpoint}}}, nil
	}
	var accounts []providers.Account
	for _, role := range o.RoleARNs {
		parsed, err := arn.Parse(role)
		if err != nil || parsed.AccountID == "" {
			return nil, configError(fmt.Sprintf("role_arn %q is not an ARN", role), "write it as arn:aws:iam::ACCOUNT:role/NAME")
		}
		if slices.ContainsFunc(accounts, func(a providers.Account) bool { return a.Name == parsed.AccountID }) {
			return nil, configError("role_arn names account "+parsed.AccountID+" twice", "keep one role for each account")
		}
		accounts = append(accounts, providers.Account{
			Name:     parsed.AccountID,
			ID:       parsed.AccountID,
			Provider: &account{cfg: assume(cfg, role, o.ExternalID), regions: regions, endpoint: o.Endpoint},
		})
	}
	return accounts, nil
}

func assume(cfg aws.Config, role, externalID string) aws.Config {
	cfg.Credentials = cached(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = "roster"
		o.Duration = time.Hour
		if externalID != "" {
			o.ExternalID = &externalID
		}
	}))
	return cfg
}

// credentialsName stands in for the account's number, which only an API call could tell.
func credentialsName(o Options) string {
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

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func regionsOf(o Options, cfg aws.Config) ([]string, error) {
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
	for _, region := range regions {
		if !regionName.MatchString(region) {
			return nil, configError(fmt.Sprintf("%q is not an AWS region", region), "write a list such as [us-east-1, eu-west-1], or all")
		}
	}
	slices.Sort(regions)
	return slices.Compact(regions), nil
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

var partitionSeeds = map[string]string{
	"aws-cn":     "cn-northwest-1",
	"aws-us-gov": "us-gov-west-1",
	"aws-eusc":   "eusc-de-east-1",
}

// seedRegion is where to ask STS and DescribeRegions when the SDK has no region.
func seedRegion(o Options) string {
	if i := slices.IndexFunc(o.Regions, regionName.MatchString); i >= 0 {
		return o.Regions[i]
	}
	var role arn.ARN
	if len(o.RoleARNs) > 0 {
		role, _ = arn.Parse(o.RoleARNs[0]) // reported when the role is opened
	}
	return cmp.Or(partitionSeeds[role.Partition], "us-east-1")
}

// ec2Endpoint matches a URL at AWS that serves EC2 alone, and captures its region.
var ec2Endpoint = regexp.MustCompile(`^https://(?:[^/]*\.)?ec2(?:-fips)?\.(?:([a-z0-9-]+)\.)?(?:vpce\.)?(?:amazonaws\.|api\.aws)`)

// sharedEndpoint returns endpoint if it stands in for all of AWS, as an emulator does.
func sharedEndpoint(endpoint string) string {
	if ec2Endpoint.MatchString(endpoint) {
		return ""
	}
	return endpoint
}

// ec2EndpointIn returns the configured endpoint unless it belongs to another region.
func (a *account) ec2EndpointIn(region string) string {
	if m := ec2Endpoint.FindStringSubmatch(a.endpoint); m != nil && cmp.Or(m[1], "us-east-1") != region {
		return ""
	}
	return a.endpoint
}

// api holds the few EC2 calls in use. Keeping the client itself out of
// interfaces lets the linker drop its several hundred others.
type api struct {
	instances func(context.Context, *awsec2.DescribeInstancesInput, ...func(*awsec2.Options)) (*awsec2.DescribeInstancesOutput, error)
	regions   func(context.Context, *awsec2.DescribeRegionsInput, ...func(*awsec2.Options)) (*awsec2.DescribeRegionsOutput, error)
	images    func(context.Context, *awsec2.DescribeImagesInput, ...func(*awsec2.Options)) (*awsec2.DescribeImagesOutput, error)
	console   func(context.Context, *awsec2.GetConsoleOutputInput, ...func(*awsec2.Options)) (*awsec2.GetConsoleOutputOutput, error)
}

func (a *account) api(region string) api {
	known, ok := a.apis.Load(region)
	if !ok {
		known, _ = a.apis.LoadOrStore(region, a.newAPI(region))
	}
	return known.(api)
}

func (a *account) newAPI(region string) api {
	c := awsec2.NewFromConfig(a.cfg, func(o *awsec2.Options) {
		o.Region = region
		if endpoint := a.ec2EndpointIn(region); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return api{c.DescribeInstances, c.DescribeRegions, c.DescribeImages, c.GetConsoleOutput}
}

// Regions implements providers.Regional.
func (a *account) Regions(ctx context.Context) ([]string, error) {
	if a.regions != nil {
		return a.regions, nil
	}
	out, err := a.api(a.cfg.Region).regions(ctx, &awsec2.DescribeRegionsInput{})
	if err != nil {
		return nil, explain(err, "ec2:DescribeRegions")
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
