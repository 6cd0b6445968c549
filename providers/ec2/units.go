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

// walk returns accounts by id.
// It makes one request at a time, since the whole organization is allowed only a few each second.
func (o *organization) walk(ctx context.Context) (map[string]types.Account, error) {
	client := organizations.NewFromConfig(o.caller.cfg, func(o *organizations.Options) { o.Retryer = retry.AddWithMaxAttempts(o.Retryer, 12) })
	found := map[string]types.Account{}
	add := func(accounts []types.Account) {
		for _, a := range accounts {
			found[aws.ToString(a.Id)] = a
		}
	}
	if o.parents == nil {
		return found, eachPage(func(token *string) (page, error) {
			out, err := client.ListAccounts(ctx, &organizations.ListAccountsInput{NextToken: token})
			if err != nil {
				return page{}, explain(err, "organizations:ListAccounts")
			}
			add(out.Accounts)
			return page{out.NextToken, out.Accounts != nil || out.NextToken != nil}, nil
		})
	}
	parents := slices.Clone(o.parents)
	for i := 0; i < len(parents); i++ {
		err := eachPage(func(token *string) (page, error) {
			out, err := client.ListAccountsForParent(ctx, &organizations.ListAccountsForParentInput{ParentId: &parents[i], NextToken: token})
			if err != nil {
				return page{}, explain(err, "organizations:ListAccountsForParent")
			}
			add(out.Accounts)
			return page{out.NextToken, out.Accounts != nil || out.NextToken != nil}, nil
		})
		if err == nil {
			err = eachPage(func(token *string) (page, error) {
				out, err := client.ListOrganizationalUnitsForParent(ctx, &organizations.ListOrganizationalUnitsForParentInput{ParentId: &parents[i], NextToken: token})
				if err != nil {
					return page{}, explain(err, "organizations:ListOrganizationalUnitsForParent")
				}
				for _, unit := range out.OrganizationalUnits {
					if id := aws.ToString(unit.Id); !slices.Contains(parents, id) {
						parents = append(parents, id)
					}
				}
				return page{out.NextToken, out.OrganizationalUnits != nil || out.NextToken != nil}, nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", parents[i], err)
		}
	}
	return found, nil
}
