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

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

// An organization is a providers.Directory of the active accounts under some roots or organizational units.
type organization struct {
	// caller is the account whose credentials list the organization and assume the roles.
	caller   *account
	parents  []string // nil for the whole organization
	roleName string
	assumer  roleAssumer
	sts      *sts.Client
	// members holds each account by its id, so that each role is assumed only once.
	members lazy.Map[*account]
	// identity caches the result of callerARN.
	identity lazy.Value[arn.ARN]
}

var accountIDPattern = regexp.MustCompile(`^\d{12}$`)

func newOrganization(caller *account, s settings) *organization {
	client := sts.NewFromConfig(caller.cfg)
	return &organization{
		caller:   caller,
		parents:  unlessAll(s.Organization),
		roleName: cmp.Or(s.RoleName, "OrganizationAccountAccessRole"),
		assumer:  newRoleAssumer(client, s),
		sts:      client,
	}
}

// List implements providers.Provider. It always fails, because callers must list each account of a directory.
func (*organization) List(context.Context, providers.Query) ([]providers.Instance, error) {
	return nil, errors.New("an organization has no instances of its own; list each of its Accounts")
}

// Account implements providers.Directory.
func (o *organization) Account(id string) (providers.Account, error) {
	if !accountIDPattern.MatchString(id) {
		return providers.Account{}, fmt.Errorf("%q is not the id of an AWS account", id)
	}
	return providers.Account{
		Name:     id,
		ID:       id,
		Provider: o.member(id),
	}, nil
}

func (o *organization) member(id string) *account {
	return o.members.Get(id, func() *account { return o.caller.withCredentials(o.credentialsFor(id)) })
}

// credentialsFor returns the source of credentials for a member account.
func (o *organization) credentialsFor(id string) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		caller, err := o.callerARN(ctx)
		switch {
		case err != nil:
			return aws.Credentials{}, err
		case caller.AccountID == id: // the management account lacks the role
			creds, err := o.caller.cfg.Credentials.Retrieve(ctx)
			creds.Expires = creds.Expires.Add(renewEarly) // which the member's own cache takes off again
			return creds, err
		}
		role := arn.ARN{
			Partition: caller.Partition,
			Service:   "iam",
			AccountID: id,
			Resource:  "role/" + strings.TrimPrefix(o.roleName, "/"),
		}
		return o.assumer.credentials(role.String()).Retrieve(ctx)
	}
}

// callerARN returns the ARN of the caller's credentials. It calls STS only once.
func (o *organization) callerARN(ctx context.Context) (arn.ARN, error) {
	return o.identity.Get(ctx, func() (arn.ARN, error) { return getCallerIdentity(ctx, o.sts) })
}

func getCallerIdentity(ctx context.Context, client *sts.Client) (arn.ARN, error) {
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
	// Every member's credentials need the caller's ARN, so fetch it while the accounts are being listed.
	identityErr := make(chan error, 1)
	go func() {
		_, err := o.callerARN(ctx)
		identityErr <- err
	}()
	listed, err := o.listAccounts(ctx)
	if err != nil {
		return nil, err
	}
	if err := <-identityErr; err != nil {
		return nil, explain(err, "sts:GetCallerIdentity")
	}

	var idsAndNames []string
	for id, a := range listed {
		idsAndNames = append(idsAndNames, id, aws.ToString(a.Name))
	}
	if err := o.caller.excludeAccounts.CheckSpelling("exclude_accounts", idsAndNames); err != nil {
		return nil, err
	}

	var accounts []providers.Account
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		a := listed[id]
		// The field State replaces Status, and a reply may have either.
		// An account with neither counts as active, so that it is not silently skipped.
		isActive := cmp.Or(string(a.State), string(a.Status), "ACTIVE") == "ACTIVE"
		if !isActive || o.caller.excludeAccounts.Match(id, aws.ToString(a.Name)) {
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
