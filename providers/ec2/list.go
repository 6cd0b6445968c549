package ec2

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloudroster/roster/providers"
)

const pageSize = 1000

// List implements providers.Provider.
func (a *account) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	region := cmp.Or(q.Region, a.home)
	if q.Region == "" && len(a.regions) > 0 {
		region = a.regions[0]
	}
	return a.describe(ctx, region, awsec2.DescribeInstancesInput{MaxResults: aws.Int32(pageSize), Filters: filtersFor(q)})
}

func (a *account) describe(ctx context.Context, region string, request awsec2.DescribeInstancesInput) ([]providers.Instance, error) {
	var instances []providers.Instance
	name := aws.ToString(a.name.Load())
	err := eachPage(func(token *string) (page, error) {
		request.NextToken = token
		out, err := a.api(region).instances(ctx, &request, awsec2.WithAPIOptions(pruneListings))
		if err != nil {
			return page{}, explainListing(err, "ec2:DescribeInstances")
		}
		for _, r := range out.Reservations {
			// Only now is it known which account a profile or a key is for.
			if a.excludeAccounts.Match(aws.ToString(r.OwnerId)) {
				continue
			}
			for i := range r.Instances {
				in := convert(&r.Instances[i], aws.ToString(r.OwnerId), region)
				in.AccountName = name
				instances = append(instances, in)
			}
		}
		return page{out.NextToken, out.Reservations != nil}, nil
	})
	if err != nil {
		return nil, err
	}
	return instances, nil
}

// convert sees only what listingElements names.
func convert(from *types.Instance, owner, region string) providers.Instance {
	in := providers.Instance{
		ID:         aws.ToString(from.InstanceId),
		Driver:     "ec2",
		Account:    owner,
		Region:     region,
		Type:       string(from.InstanceType),
		Image:      aws.ToString(from.ImageId),
		Platform:   cmp.Or(string(from.Platform), "linux"),
		Network:    aws.ToString(from.VpcId),
		Subnet:     aws.ToString(from.SubnetId),
		Hostname:   aws.ToString(from.PrivateDnsName),
		PrivateIP:  aws.ToString(from.PrivateIpAddress),
		PublicIP:   aws.ToString(from.PublicIpAddress),
		IPv6:       cmp.Or(aws.ToString(from.Ipv6Address), interfaceIPv6(from.NetworkInterfaces)),
		PrivateDNS: aws.ToString(from.PrivateDnsName),
		PublicDNS:  aws.ToString(from.PublicDnsName),
	}
	if from.State != nil {
		in.State = string(from.State.Name)
	}
	if from.Placement != nil {
		in.Zone = aws.ToString(from.Placement.AvailabilityZone)
	}
	if len(from.Tags) > 0 {
		in.Tags = make(map[string]string, len(from.Tags))
	}
	for _, tag := range from.Tags {
		in.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	in.Name, in.Profile = in.Tags["Name"], in.Tags[providers.ProfileMark]
	return in
}

// interfaceIPv6 picks an address of the primary interface. The API orders
// neither interfaces nor addresses, so the choice must not depend on order.
func interfaceIPv6(interfaces []types.InstanceNetworkInterface) string {
	var lowest string
	for _, nic := range interfaces {
		at := nic.Attachment
		if at == nil || aws.ToInt32(at.DeviceIndex) != 0 || aws.ToInt32(at.NetworkCardIndex) != 0 {
			continue
		}
		for _, ip := range nic.Ipv6Addresses {
			address := aws.ToString(ip.Ipv6Address)
			if aws.ToBool(ip.IsPrimaryIpv6) {
				return address
			}
			if lowest == "" || address < lowest {
				lowest = address
			}
		}
	}
	return lowest
}
