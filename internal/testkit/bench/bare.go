//go:build bench

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
)

// subcommands are the programs that bench runs as its own child processes. Each "bare" one is the least code that does
// a benchmark's work with the library that roster uses. "transfer" is the client of a forwarded port.
var subcommands = map[string]func(args []string) error{
	"bare-accounts": bareAccounts,
	"bare-ec2":      bareEC2,
	"bare-gce":      bareGCE,
	"bare-headers":  bareHeaders,
	"bare-ssh":      bareSSH,
	"transfer":      transfer,
}

// bareEC2 takes an endpoint and regions.
func bareEC2(args []string) error {
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx, config.WithBaseEndpoint(args[0]))
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, region := range args[1:] {
		group.Go(func() error {
			return printInstances(ctx, ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.Region = region }))
		})
	}
	return group.Wait()
}

func printInstances(ctx context.Context, client *ec2.Client) error {
	var names strings.Builder
	pages := ec2.NewDescribeInstancesPaginator(client, &ec2.DescribeInstancesInput{MaxResults: aws.Int32(1000)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, r := range page.Reservations {
			fmt.Fprintln(&names, "host", *r.Instances[0].InstanceId)
		}
	}
	fmt.Print(names.String())
	return nil
}

// bareGCE takes an endpoint, a key file and a project.
func bareGCE(args []string) error {
	ctx := context.Background()
	credentials := option.WithAuthCredentialsFile(option.ServiceAccount, args[1])
	client, err := compute.NewInstancesRESTClient(ctx, option.WithEndpoint(args[0]), credentials)
	if err != nil {
		return err
	}
	var names strings.Builder
	request := &computepb.AggregatedListInstancesRequest{Project: args[2], MaxResults: new(uint32(500))}
	it := client.AggregatedList(ctx, request)
	for {
		pair, err := it.Next()
		if errors.Is(err, iterator.Done) {
			fmt.Print(names.String())
			return nil
		}
		if err != nil {
			return err
		}
		for _, in := range pair.Value.GetInstances() {
			fmt.Fprintln(&names, "host", in.GetName())
		}
	}
}

// bareSSH takes a key file and addresses. It checks no host key.
func bareSSH(args []string) error {
	key := must(ssh.ParsePrivateKey(must(os.ReadFile(args[0]))))
	config := &ssh.ClientConfig{
		User:            "alice",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, address := range args[1:] {
		group.Go(func() error {
			client, err := ssh.Dial("tcp", address, config)
			if err != nil {
				return err
			}
			defer client.Close()
			session, err := client.NewSession()
			if err != nil {
				return err
			}
			out, err := session.Output("echo ok")
			fmt.Printf("%s: %s", address, out)
			return err
		})
	}
	return group.Wait()
}
