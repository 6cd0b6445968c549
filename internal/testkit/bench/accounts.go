//go:build bench

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

const memberRole = "OrganizationAccountAccessRole"

func (b *bench) accounts() {
	const accounts, n = 100, 2000
	cloud := b.cloud("ec2", n, latency)
	usedRegions := regions[:4]
	cloud.Update(func(s *sandbox.State) {
		for i := range accounts {
			s.Members = append(s.Members, sandbox.Member{
				Driver: "ec2",
				ID:     fmt.Sprint(200000000000 + i),
				Name:   fmt.Sprint("team-", i),
				Role:   memberRole,
			})
		}
		for i := range s.Instances {
			s.Instances[i].Account = s.Members[i%accounts].ID
			s.Instances[i].Region = usedRegions[i/accounts%len(usedRegions)]
		}
	})
	const configFormat = "providers:\n" +
		"  org: {driver: ec2, organization: all, endpoint: %q, ssh_username: alice, regions: [%s]}\n"
	b.write("config.yaml", configFormat, cloud.URL(), strings.Join(usedRegions, ", "))
	countRoles := func() {
		isOther := func(r sandbox.Request) bool { return r.Action != "AssumeRole" }
		if roles := slices.DeleteFunc(cloud.TakeRequests(), isOther); len(roles) != accounts {
			b.Fatal(len(roles), " roles were assumed")
		}
	}
	b.compare("gen: 2,000 instances in 100 accounts of 4 regions, 200 ms a request",
		contender{
			name:   "bare SDK",
			args:   append([]string{b.self, "bare-accounts", cloud.URL()}, usedRegions...),
			expect: "^host ",
			count:  n,
			after:  countRoles,
		},
		contender{
			name:           "roster gen",
			args:           []string{b.roster, "gen"},
			expect:         `^"web-`,
			count:          n,
			after:          countRoles,
			skipOtherBuild: true,
		},
	)
}

// bareAccounts takes an endpoint and regions. It has as many requests in flight as roster does.
func bareAccounts(args []string) error {
	ctx := context.Background()
	cfg := must(config.LoadDefaultConfig(ctx, config.WithBaseEndpoint(args[0]), config.WithRegion(args[1])))
	var ids []string
	pages := organizations.NewListAccountsPaginator(organizations.NewFromConfig(cfg), nil)
	for pages.HasMorePages() {
		for _, account := range must(pages.NextPage(ctx)).Accounts {
			ids = append(ids, *account.Id)
		}
	}
	var group errgroup.Group
	group.SetLimit(128)
	roles := sts.NewFromConfig(cfg)
	for _, id := range ids {
		member := cfg
		role := "arn:aws:iam::" + id + ":role/" + memberRole
		member.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(roles, role))
		for _, region := range args[1:] {
			group.Go(func() error {
				return printInstances(ctx, ec2.NewFromConfig(member, func(o *ec2.Options) { o.Region = region }))
			})
		}
	}
	return group.Wait()
}
