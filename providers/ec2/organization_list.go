package ec2

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"
)

// listAccounts returns the accounts under o.parents, by id.
// It makes one request at a time, because the quota for the whole organization is only a few requests a second.
func (o *organization) listAccounts(ctx context.Context) (map[string]types.Account, error) {
	client := organizations.NewFromConfig(o.caller.cfg, func(options *organizations.Options) {
		options.Retryer = retry.AddWithMaxAttempts(options.Retryer, 12)
	})
	found := accountSet{}
	if o.parents == nil {
		return found, found.addAll(ctx, client)
	}
	// parents is a queue, which grows as the units under each parent are found.
	parents := slices.Clone(o.parents)
	for i := 0; i < len(parents); i++ {
		parent := parents[i]
		if err := found.addChildren(ctx, client, parent); err != nil {
			return nil, fmt.Errorf("%s: %w", parent, err)
		}
		units, err := listUnits(ctx, client, parent)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", parent, err)
		}
		for _, unit := range units {
			if !slices.Contains(parents, unit) {
				parents = append(parents, unit)
			}
		}
	}
	return found, nil
}

// An accountSet holds accounts by id.
type accountSet map[string]types.Account

func (set accountSet) add(accounts []types.Account) {
	for _, a := range accounts {
		set[aws.ToString(a.Id)] = a
	}
}

// addAll adds every account of the organization.
func (set accountSet) addAll(ctx context.Context, client *organizations.Client) error {
	return eachPage(func(token *string) (page, error) {
		out, err := client.ListAccounts(ctx, &organizations.ListAccountsInput{NextToken: token})
		if err != nil {
			return page{}, explain(err, "organizations:ListAccounts")
		}
		set.add(out.Accounts)
		return organizationsPage(out.Accounts, out.NextToken), nil
	})
}

// addChildren adds the accounts directly under a parent.
func (set accountSet) addChildren(ctx context.Context, client *organizations.Client, parent string) error {
	return eachPage(func(token *string) (page, error) {
		request := &organizations.ListAccountsForParentInput{ParentId: &parent, NextToken: token}
		out, err := client.ListAccountsForParent(ctx, request)
		if err != nil {
			return page{}, explain(err, "organizations:ListAccountsForParent")
		}
		set.add(out.Accounts)
		return organizationsPage(out.Accounts, out.NextToken), nil
	})
}

// listUnits returns the ids of the organizational units directly under a parent.
func listUnits(ctx context.Context, client *organizations.Client, parent string) ([]string, error) {
	var ids []string
	err := eachPage(func(token *string) (page, error) {
		request := &organizations.ListOrganizationalUnitsForParentInput{ParentId: &parent, NextToken: token}
		out, err := client.ListOrganizationalUnitsForParent(ctx, request)
		if err != nil {
			return page{}, explain(err, "organizations:ListOrganizationalUnitsForParent")
		}
		for _, unit := range out.OrganizationalUnits {
			ids = append(ids, aws.ToString(unit.Id))
		}
		return organizationsPage(out.OrganizationalUnits, out.NextToken), nil
	})
	return ids, err
}

// organizationsPage describes a reply from AWS Organizations. A reply with only a token also counts as a list.
func organizationsPage[T any](items []T, nextToken *string) page {
	return page{nextToken: nextToken, isList: items != nil || nextToken != nil}
}
