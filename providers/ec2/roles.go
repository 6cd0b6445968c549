package ec2

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// A roleAssumer assumes roles with one caller's credentials.
type roleAssumer struct {
	client                  stscreds.AssumeRoleAPIClient
	externalID, sessionName string
}

func newRoleAssumer(client *sts.Client, s settings) roleAssumer {
	return roleAssumer{
		client:      anyRegionSTS{client: client, fallback: fallbackRegion(s)},
		externalID:  s.ExternalID,
		sessionName: cmp.Or(s.RoleSessionName, "roster"),
	}
}

// credentials returns the source of a role's credentials.
func (r roleAssumer) credentials(role string) aws.CredentialsProvider {
	return stscreds.NewAssumeRoleProvider(r.client, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = r.sessionName
		o.Duration = time.Hour
		if r.externalID != "" {
			o.ExternalID = &r.externalID
		}
	})
}

// An anyRegionSTS asks again in a region that every account has, if STS refuses in one that needs opting in.
// There, the role's account must have opted in as well as the caller's.
type anyRegionSTS struct {
	client   *sts.Client
	fallback string
}

func (s anyRegionSTS) AssumeRole(
	ctx context.Context, in *sts.AssumeRoleInput, options ...func(*sts.Options),
) (*sts.AssumeRoleOutput, error) {
	out, err := s.client.AssumeRole(ctx, in, options...)
	if code := errorCode(err); code == "" || isThrottle(code) || enabledByDefault(s.client.Options().Region) {
		return out, err
	}
	return s.client.AssumeRole(ctx, in, append(options, func(o *sts.Options) { o.Region = s.fallback })...)
}
