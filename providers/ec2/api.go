package ec2

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"

	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// ec2Endpoint matches an AWS URL that serves only EC2, and captures its region.
var ec2Endpoint = regexp.MustCompile(
	`^https://(?:[^/]*\.)?ec2(?:-fips)?\.(?:([a-z0-9-]+)\.)?(?:vpce\.)?(?:amazonaws\.|api\.aws)`)

// emulatorEndpoint returns endpoint if it serves every AWS service, as an emulator does. Otherwise it returns "".
func emulatorEndpoint(endpoint string) string {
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

// An operation is a method of an SDK client, such as DescribeInstances.
type operation[Input, Output, Options any] func(context.Context, *Input, ...func(*Options)) (*Output, error)

type ec2Operation[Input, Output any] = operation[Input, Output, awsec2.Options]

// An ec2API holds the few EC2 operations that roster uses. It holds method values rather than the client, because
// storing the client in an interface would stop the linker from dropping its several hundred other methods.
type ec2API struct {
	describeInstances        ec2Operation[awsec2.DescribeInstancesInput, awsec2.DescribeInstancesOutput]
	describeRegions          ec2Operation[awsec2.DescribeRegionsInput, awsec2.DescribeRegionsOutput]
	describeImages           ec2Operation[awsec2.DescribeImagesInput, awsec2.DescribeImagesOutput]
	getConsoleOutput         ec2Operation[awsec2.GetConsoleOutputInput, awsec2.GetConsoleOutputOutput]
	describeConnectEndpoints ec2Operation[
		awsec2.DescribeInstanceConnectEndpointsInput,
		awsec2.DescribeInstanceConnectEndpointsOutput,
	]
}

func (a *account) api(region string) ec2API {
	return a.apis.Get(region, func() ec2API { return a.newAPI(region) })
}

func (a *account) newAPI(region string) ec2API {
	client := awsec2.NewFromConfig(a.cfg, func(o *awsec2.Options) {
		o.Region = region
		o.APIOptions = append(slices.Clip(o.APIOptions), hideWriteTo)
		if endpoint := a.ec2EndpointIn(region); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return ec2API{
		describeInstances:        client.DescribeInstances,
		describeRegions:          client.DescribeRegions,
		describeImages:           client.DescribeImages,
		getConsoleOutput:         client.GetConsoleOutput,
		describeConnectEndpoints: client.DescribeInstanceConnectEndpoints,
	}
}

// hideWriteTo adds a middleware that hides the WriteTo method of a request's body.
//
// The SDK closes the body when the reply begins, after which WriteTo fails. On a busy machine, net/http may still be
// checking that it has sent the whole body. It would then drop the connection, and the page would be fetched again.
func hideWriteTo(stack *middleware.Stack) error {
	hide := func(
		ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler,
	) (middleware.BuildOutput, middleware.Metadata, error) {
		request := in.Request.(*smithyhttp.Request)
		if body, ok := request.GetStream().(io.ReadSeeker); ok {
			wrapped, err := request.SetStream(struct{ io.ReadSeeker }{body})
			if err != nil {
				return middleware.BuildOutput{}, middleware.Metadata{}, err
			}
			in.Request = wrapped
		}
		return next.HandleBuild(ctx, in)
	}
	return stack.Build.Add(middleware.BuildMiddlewareFunc("HideWriteTo", hide), middleware.After)
}
