package ec2

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"sync"

	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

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
	endpoints func(context.Context, *awsec2.DescribeInstanceConnectEndpointsInput, ...func(*awsec2.Options)) (*awsec2.DescribeInstanceConnectEndpointsOutput, error)
}

// remembered returns the value that a map has for a key, and makes it if there is none.
func remembered[T any](m *sync.Map, key string, create func() T) T {
	known, ok := m.Load(key)
	if !ok {
		known, _ = m.LoadOrStore(key, create())
	}
	return known.(T)
}

func (a *account) api(region string) api {
	return remembered(&a.apis, region, func() api { return a.newAPI(region) })
}

func (a *account) newAPI(region string) api {
	c := awsec2.NewFromConfig(a.cfg, func(o *awsec2.Options) {
		o.Region = region
		o.APIOptions = append(slices.Clip(o.APIOptions), plainBody)
		if endpoint := a.ec2EndpointIn(region); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return api{c.DescribeInstances, c.DescribeRegions, c.DescribeImages, c.GetConsoleOutput, c.DescribeInstanceConnectEndpoints}
}

// plainBody hides the WriteTo method of a request's body. The SDK closes the body when the reply begins, and its
// WriteTo then fails. If net/http is still checking that all was sent, as on a busy machine, it drops the connection
// and the page is fetched again.
func plainBody(stack *middleware.Stack) error {
	return stack.Build.Add(middleware.BuildMiddlewareFunc("PlainBody",
		func(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (_ middleware.BuildOutput, _ middleware.Metadata, err error) {
			request := in.Request.(*smithyhttp.Request)
			if body, ok := request.GetStream().(io.ReadSeeker); ok {
				in.Request, err = request.SetStream(struct{ io.ReadSeeker }{body})
			}
			if err != nil {
				return middleware.BuildOutput{}, middleware.Metadata{}, err
			}
			return next.HandleBuild(ctx, in)
		}), middleware.After)
}
