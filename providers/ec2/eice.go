package ec2

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel/eice"
)

// maxEndpointConnections is how many connections an Instance Connect Endpoint carries. A VPC has one endpoint.
const maxEndpointConnections = 20

type connectEndpoint = types.Ec2InstanceConnectEndpoint

// dialEICE opens a tunnel through the EC2 Instance Connect Endpoint of the instance's VPC.
func (a *account) dialEICE(ctx context.Context, in providers.Instance, port int) (net.Conn, error) {
	in, err := a.withCurrentAddress(ctx, in)
	if err != nil {
		return nil, err
	}
	endpoint, err := a.endpointFor(ctx, in)
	if err != nil {
		return nil, err
	}
	origin, err := a.originOf(endpoint)
	if err != nil {
		return nil, err
	}
	query := url.Values{
		"instanceConnectEndpointId": {aws.ToString(endpoint.InstanceConnectEndpointId)},
		"remotePort":                {strconv.Itoa(port)},
		"privateIpAddress":          {cmp.Or(in.PrivateIP, in.IPv6)},
		"X-Amz-Expires":             {"60"},
	}
	if a.eiceDuration > 0 {
		query.Set("maxTunnelDuration", a.eiceSeconds())
	}
	request, creds, err := a.newUpgradeRequest(ctx, origin+"/openTunnel?"+query.Encode())
	if err != nil {
		return nil, err
	}
	const service = "ec2-instance-connect"
	signedURL, _, err := v4.NewSigner().PresignHTTP(ctx, creds, request, emptyBodyDigest, service, in.Region, time.Now())
	if err != nil {
		return nil, err
	}
	return eice.Dial(ctx, a.loginAPI(in.Region).websocketClient, signedURL)
}

func (a *account) eiceSeconds() string { return strconv.Itoa(int(a.eiceDuration.Seconds())) }

// withCurrentAddress looks up an instance that came from a roster file. An endpoint connects by private address,
// and the address in the file may belong to another instance by now.
func (a *account) withCurrentAddress(ctx context.Context, in providers.Instance) (providers.Instance, error) {
	if fromListing := in.Subnet != ""; fromListing {
		return in, nil
	}
	found, err := a.describe(ctx, in.Region, awsec2.DescribeInstancesInput{InstanceIds: []string{in.ID}})
	if err != nil {
		return in, err
	}
	for _, current := range found {
		if current.ID == in.ID && current.State == providers.StateRunning {
			return current, nil
		}
	}
	return in, fmt.Errorf("instance %s is not running", in.ID)
}

// endpointFor returns an endpoint in the instance's VPC. Like the AWS CLI, it prefers one in the instance's subnet.
func (a *account) endpointFor(ctx context.Context, in providers.Instance) (connectEndpoint, error) {
	cached := a.connectEndpoints.Get(in.Region+"/"+in.Network, func() *lazy.Value[[]connectEndpoint] {
		return new(lazy.Value[[]connectEndpoint])
	})
	endpoints, err := cached.Get(ctx, func() ([]connectEndpoint, error) {
		return a.listEndpoints(ctx, in.Region, in.Network)
	})
	if err != nil {
		return connectEndpoint{}, err
	}
	for _, endpoint := range endpoints {
		if aws.ToString(endpoint.SubnetId) == in.Subnet {
			return endpoint, nil
		}
	}
	return endpoints[0], nil
}

// listEndpoints returns the usable endpoints of a VPC, or an error if it has none.
func (a *account) listEndpoints(ctx context.Context, region, vpc string) ([]connectEndpoint, error) {
	usableStates := []string{"create-complete", "update-in-progress", "update-failed", "update-complete"}
	filters := []types.Filter{
		{Name: new("state"), Values: usableStates},
		{Name: new("vpc-id"), Values: []string{vpc}},
	}
	var endpoints []connectEndpoint
	err := eachPage(func(token *string) (page, error) {
		request := &awsec2.DescribeInstanceConnectEndpointsInput{Filters: filters, NextToken: token}
		out, err := a.api(region).describeConnectEndpoints(ctx, request)
		if err != nil {
			return page{}, explain(err, "ec2:DescribeInstanceConnectEndpoints")
		}
		endpoints = append(endpoints, out.InstanceConnectEndpoints...)
		return page{nextToken: out.NextToken, isList: true}, nil
	})
	if err != nil {
		return nil, err
	}
	// Do not rely on the filter alone: in another VPC, the same private address would be another machine.
	endpoints = slices.DeleteFunc(endpoints, func(e connectEndpoint) bool {
		endpointVPC := aws.ToString(e.VpcId)
		return endpointVPC != "" && endpointVPC != vpc
	})
	if len(endpoints) == 0 {
		return nil, &providers.Error{
			Message: cmp.Or(vpc, "the instance's VPC") + " has no Instance Connect Endpoint",
			Hint:    "create one, or use tunnel: ssm",
		}
	}
	return endpoints, nil
}

// originOf returns the scheme and host at which an endpoint is reached.
func (a *account) originOf(e connectEndpoint) (string, error) {
	if emulator := emulatorEndpoint(a.endpoint); emulator != "" {
		return emulator, nil
	}
	host := aws.ToString(e.DnsName)
	if a.usesFIPS() {
		host = aws.ToString(e.FipsDnsName)
	}
	if host == "" {
		return "", &providers.Error{
			Message: aws.ToString(e.InstanceConnectEndpointId) + " has no address to use",
			Hint:    "check use_fips_endpoint",
		}
	}
	return "https://" + host, nil
}

// A fipsSource is a source of SDK config that can hold the use_fips_endpoint setting.
type fipsSource interface {
	GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
}

func (a *account) usesFIPS() bool {
	for _, source := range a.cfg.ConfigSources {
		if s, ok := source.(fipsSource); ok {
			if state, found, _ := s.GetUseFIPSEndpoint(context.Background()); found {
				return state == aws.FIPSEndpointStateEnabled
			}
		}
	}
	return false
}

func (a *account) eiceTunnel(in providers.Instance, port int) providers.Tunnel {
	const openTunnel = "ec2-instance-connect:OpenTunnel"
	program := providers.Program{
		Args: []string{
			"aws", "ec2-instance-connect", "open-tunnel", "--instance-id", in.ID, "--remote-port", strconv.Itoa(port),
		},
		Install: installCLIHint,
	}
	if a.eiceDuration > 0 {
		program.Args = append(program.Args, "--max-tunnel-duration", a.eiceSeconds())
	}
	return providers.Tunnel{
		Dial: func(ctx context.Context) (net.Conn, error) { return a.dialEICE(ctx, in, port) },
		Program: func(ctx context.Context) (providers.Program, error) {
			return a.withCredentialsAndRegion(ctx, program, in)
		},
		Needs:      []string{"aws"},
		Queue:      in.Region + "/" + in.Network,
		Limit:      maxEndpointConnections,
		Permission: openTunnel,
		Explain:    func(output string) *providers.Error { return explainCLI(output, openTunnel, eice.Hint) },
		Check: func(ctx context.Context) (string, error) {
			endpoint, err := a.endpointFor(ctx, in)
			return in.Network + " has " + aws.ToString(endpoint.InstanceConnectEndpointId), err
		},
	}
}
