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

// dialEndpoint opens a tunnel through the Instance Connect Endpoint of the instance's VPC.
func (a *account) dialEndpoint(ctx context.Context, in providers.Instance, port int) (net.Conn, error) {
	in, err := a.located(ctx, in)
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
	request, creds, err := a.upgrade(ctx, origin+"/openTunnel?"+url.Values{
		"instanceConnectEndpointId": {aws.ToString(endpoint.InstanceConnectEndpointId)}, "remotePort": {strconv.Itoa(port)},
		"privateIpAddress": {cmp.Or(in.PrivateIP, in.IPv6)}, "X-Amz-Expires": {"60"},
	}.Encode())
	if err != nil {
		return nil, err
	}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, creds, request, emptyBody, "ec2-instance-connect", in.Region, time.Now())
	if err != nil {
		return nil, err
	}
	return eice.Dial(ctx, a.services(in.Region).sockets, signed)
}

// located asks where an instance is, unless it comes from a listing. An endpoint goes by
// address, and one from a roster file may be another instance's by now.
func (a *account) located(ctx context.Context, in providers.Instance) (providers.Instance, error) {
	if in.Subnet != "" {
		return in, nil
	}
	found, err := a.describe(ctx, in.Region, awsec2.DescribeInstancesInput{InstanceIds: []string{in.ID}})
	if i := slices.IndexFunc(found, func(f providers.Instance) bool { return f.ID == in.ID && f.State == providers.StateRunning }); i >= 0 {
		return found[i], nil
	}
	return in, cmp.Or(err, fmt.Errorf("instance %s is not running", in.ID))
}

// endpointFor prefers an endpoint in the instance's own subnet, as the AWS CLI does.
func (a *account) endpointFor(ctx context.Context, in providers.Instance) (types.Ec2InstanceConnectEndpoint, error) {
	type list = []types.Ec2InstanceConnectEndpoint
	known := remembered(&a.endpoints, in.Region+"/"+in.Network, func() *lazy.Value[list] { return new(lazy.Value[list]) })
	endpoints, err := known.Get(ctx, func() (endpoints list, _ error) {
		filters := []types.Filter{
			{Name: new("state"), Values: []string{"create-complete", "update-in-progress", "update-failed", "update-complete"}},
			{Name: new("vpc-id"), Values: []string{in.Network}},
		}
		err := eachPage(func(token *string) (page, error) {
			out, err := a.api(in.Region).endpoints(ctx, &awsec2.DescribeInstanceConnectEndpointsInput{Filters: filters, NextToken: token})
			if err != nil {
				return page{}, explain(err, "ec2:DescribeInstanceConnectEndpoints")
			}
			endpoints = append(endpoints, out.InstanceConnectEndpoints...)
			return page{out.NextToken, true}, nil
		})
		// In another VPC the same address would be another machine.
		endpoints = slices.DeleteFunc(endpoints, func(e types.Ec2InstanceConnectEndpoint) bool {
			return cmp.Or(aws.ToString(e.VpcId), in.Network) != in.Network
		})
		if err == nil && len(endpoints) == 0 {
			err = &providers.Error{Message: cmp.Or(in.Network, "the instance's VPC") + " has no Instance Connect Endpoint", Hint: "create one, or use tunnel: ssm"}
		}
		return endpoints, err
	})
	if err != nil {
		return types.Ec2InstanceConnectEndpoint{}, err
	}
	return endpoints[max(slices.IndexFunc(endpoints, func(e types.Ec2InstanceConnectEndpoint) bool { return aws.ToString(e.SubnetId) == in.Subnet }), 0)], nil
}

// originOf returns the scheme and host at which an endpoint is reached.
func (a *account) originOf(e types.Ec2InstanceConnectEndpoint) (string, error) {
	if standIn := sharedEndpoint(a.endpoint); standIn != "" {
		return standIn, nil
	}
	host := aws.ToString(e.DnsName)
	if a.usesFIPS() {
		host = aws.ToString(e.FipsDnsName)
	}
	if host == "" {
		return "", &providers.Error{Message: aws.ToString(e.InstanceConnectEndpointId) + " has no address to use", Hint: "check use_fips_endpoint"}
	}
	return "https://" + host, nil
}

func (a *account) usesFIPS() bool {
	for _, source := range a.cfg.ConfigSources {
		if s, ok := source.(interface {
			GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
		}); ok {
			if state, found, _ := s.GetUseFIPSEndpoint(context.Background()); found {
				return state == aws.FIPSEndpointStateEnabled
			}
		}
	}
	return false
}

func (a *account) endpointTunnel(in providers.Instance, port int) providers.Tunnel {
	const openTunnel = "ec2-instance-connect:OpenTunnel"
	program := providers.Program{
		Args: []string{
			"aws", "ec2-instance-connect", "open-tunnel", "--instance-id", in.ID, "--remote-port", strconv.Itoa(port),
		},
		Install: installCLI,
	}
	return providers.Tunnel{
		Dial:       func(ctx context.Context) (net.Conn, error) { return a.dialEndpoint(ctx, in, port) },
		Program:    func(ctx context.Context) (providers.Program, error) { return a.withIdentity(ctx, program, in) },
		Needs:      []string{"aws"},
		Queue:      in.Region + "/" + in.Network,
		Limit:      endpointConnections,
		Permission: openTunnel,
		Explain:    func(printed string) *providers.Error { return explainCLI(printed, openTunnel, eice.Advice) },
		Check: func(ctx context.Context) (string, error) {
			endpoint, err := a.endpointFor(ctx, in)
			return in.Network + " has " + aws.ToString(endpoint.InstanceConnectEndpointId), err
		},
	}
}
