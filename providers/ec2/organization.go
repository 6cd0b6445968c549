package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// An organization is a providers.Directory of the active accounts beneath some parents.
type organization struct {
	caller               *account
	parents              []string // nil for the whole organization
	roleName, externalID string
	sts                  *sts.Client
	// members holds an *account for each id in use, so that each role is assumed once.
	members sync.Map

	identity lazy.Value[arn.ARN]
}

var accountID = regexp.MustCompile(`^\d{12}$`)

func newOrganization(caller *account, o settings) *organization {
	return &organization{
		caller: caller, parents: unlessAll(o.Organization), roleName: cmp.Or(o.RoleName, "OrganizationAccountAccessRole"),
		externalID: o.ExternalID, sts: sts.NewFromConfig(caller.cfg),
	}
}

// List implements providers.Provider, for a caller that does not know of directories.
func (*organization) List(context.Context, providers.Query) ([]providers.Instance, error) {
	return nil, errors.New("an organization has no instances of its own; list each of its Accounts")
}

// Account implements providers.Directory.
func (o *organization) Account(id string) (providers.Account, error) {
	if !accountID.MatchString(id) {
		return providers.Account{}, fmt.Errorf("%q is not the id of an AWS account", id)
	}
	return providers.Account{Name: id, ID: id, Provider: o.member(id)}, nil
}

func (o *organization) member(id string) *account {
	return remembered(&o.members, id, func() *account { return o.caller.with(o.credentialsIn(id)) })
}

func (o *organization) credentialsIn(id string) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		caller, err := o.whoAsks(ctx)
		switch {
		case err != nil:
			return aws.Credentials{}, err
		case caller.AccountID == id: // the management account lacks the role
			return o.caller.cfg.Credentials.Retrieve(ctx)
		}
		role := arn.ARN{Partition: caller.Partition, Service: "iam", AccountID: id, Resource: "role/" + strings.TrimPrefix(o.roleName, "/")}
		return assume(o.sts, role.String(), o.externalID).Retrieve(ctx)
	}
}

// whoAsks returns the caller's ARN, which it asks for once.
func (o *organization) whoAsks(ctx context.Context) (arn.ARN, error) {
	return o.identity.Get(ctx, func() (arn.ARN, error) { return callerOf(ctx, o.sts) })
}

func callerOf(ctx context.Context, client *sts.Client) (arn.ARN, error) {
	out, err := client.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return arn.ARN{}, err
	}
	caller, err := arn.Parse(aws.ToString(out.Arn))
	caller.AccountID = cmp.Or(aws.ToString(out.Account), caller.AccountID)
	return caller, err
}

// Accounts implements providers.Directory.
func (o *organization) Accounts(ctx context.Context) ([]providers.Account, error) {
	identified := make(chan error, 1)
	go func() {
		_, err := o.whoAsks(ctx)
		identified <- err
	}()
	listed, err := o.walk(ctx)
	if err != nil {
		return nil, err
	}
	if err := <-identified; err != nil {
		return nil, explain(err, "sts:GetCallerIdentity")
	}
	var known []string
	for id, a := range listed {
		known = append(known, id, aws.ToString(a.Name))
	}
	if err := o.caller.excludeAccounts.CheckSpelling("exclude_accounts", known); err != nil {
		return nil, err
	}
	var accounts []providers.Account
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		a := listed[id]
		// State replaces Status, and a reply may have either.
		// An account with neither is tried, so that it is not lost in silence.
		if cmp.Or(string(a.State), string(a.Status), "ACTIVE") != "ACTIVE" || o.caller.excludeAccounts.Match(id, aws.ToString(a.Name)) {
			continue
		}
		account, err := o.Account(id)
		if err != nil {
			return nil, err
		}
		o.member(id).name.Store(a.Name)
		accounts = append(accounts, account)
	}
	return accounts, nil
}
