package ec2

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cloudroster/roster/providers"
)

const pageSize = 1000

// List implements providers.Provider.
func (a *account) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	region := cmp.Or(q.Region, a.homeRegion)
	if q.Region == "" && len(a.regions) > 0 {
		region = a.regions[0]
	}
	request := awsec2.DescribeInstancesInput{MaxResults: aws.Int32(pageSize), Filters: filtersFor(q)}
	return a.describe(ctx, region, request)
}

// describe returns the instances from every page of a DescribeInstances request.
func (a *account) describe(
	ctx context.Context, region string, request awsec2.DescribeInstancesInput,
) ([]providers.Instance, error) {
	var instances []providers.Instance
	name := aws.ToString(a.name.Load())
	err := eachPage(func(token *string) (page, error) {
		request.NextToken = token
		out, err := a.api(region).describeInstances(ctx, &request, awsec2.WithAPIOptions(pruneListings))
		if err != nil {
			return page{}, explainListing(err, "ec2:DescribeInstances")
		}
		for _, r := range out.Reservations {
			// The reply is the first place that shows which account a profile or a key belongs to.
			if a.excludeAccounts.Match(aws.ToString(r.OwnerId)) {
				continue
			}
			for i := range r.Instances {
				in := convertInstance(&r.Instances[i], aws.ToString(r.OwnerId), region)
				in.AccountName = name
				instances = append(instances, in)
			}
		}
		return page{nextToken: out.NextToken, isList: out.Reservations != nil}, nil
	})
	if err != nil {
		return nil, err
	}
	return instances, nil
}
