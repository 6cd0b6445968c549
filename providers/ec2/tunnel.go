package ec2

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudroster/roster/providers"
)

// An Instance Connect Endpoint carries this many connections, and a VPC has one endpoint.
const endpointConnections = 20

// Tunnel implements providers.Tunneler for the kinds "ssm" and "eice".
func (a *account) Tunnel(kind string, in providers.Instance, port int) (providers.Tunnel, error) {
	switch kind {
	case "ssm":
		return a.sessionTunnel(in, port), nil
	case "eice":
		return a.endpointTunnel(in, port), nil
	}
	return providers.Tunnel{}, configError(fmt.Sprintf("tunnel %s does not reach EC2 instances", kind), "use ssm or eice")
}

const installCLI = "install the AWS CLI, version 2"

// withIdentity completes a program of the AWS CLI with the instance's region and this account's credentials.
func (a *account) withIdentity(ctx context.Context, p providers.Program, in providers.Instance) (providers.Program, error) {
	p.Args = append(slices.Clip(p.Args), "--region", in.Region)

	// The program gets this account's credentials, and none that could outrank them.
	creds, err := a.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return p, explain(err, "sts:AssumeRole")
	}
	p.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(identityVariables, name)
	})
	p.Env = append(p.Env, "AWS_ACCESS_KEY_ID="+creds.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+creds.SecretAccessKey, "AWS_REGION="+in.Region)
	if creds.SessionToken != "" {
		p.Env = append(p.Env, "AWS_SESSION_TOKEN="+creds.SessionToken)
	}
	if endpoint := sharedEndpoint(a.endpoint); endpoint != "" {
		p.Env = append(p.Env, "AWS_ENDPOINT_URL="+endpoint)
	}
	return p, nil
}

var identityVariables = []string{
	"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AWS_SECURITY_TOKEN", "AWS_CREDENTIAL_EXPIRATION", "AWS_REGION", "AWS_DEFAULT_REGION",
}

// cliError matches how the AWS CLI reports an error of the API.
var cliError = regexp.MustCompile(`An error occurred \((\w+)\)`)

// explainCLI reads what the AWS CLI printed. Advice is for words that are the relay's own.
func explainCLI(printed, action string, advice func(string) string) *providers.Error {
	if m := cliError.FindStringSubmatch(printed); m != nil {
		return explainCode(m[1], action, false)
	}
	return &providers.Error{Hint: advice(printed)}
}

// emptyBody is the digest of a WebSocket's upgrade, which has no body.
var emptyBody = fmt.Sprintf("%x", sha256.Sum256(nil))

// upgrade returns the request that opens a WebSocket at address, and the credentials to sign it with.
func (a *account) upgrade(ctx context.Context, address string) (*http.Request, aws.Credentials, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http"+strings.TrimPrefix(strings.TrimPrefix(address, "http"), "ws"), nil)
	if err != nil { // the error would quote the address, which may be a secret
		return nil, aws.Credentials{}, errors.New("the cloud gave a relay's address that is not a URL")
	}
	creds, err := a.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, creds, explain(err, "sts:AssumeRole")
	}
	return request, creds, nil
}
