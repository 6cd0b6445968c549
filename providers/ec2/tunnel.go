package ec2

import (
	"cmp"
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
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/cloudroster/roster/providers"
)

// Tunnel implements providers.Tunneler for the kinds "ssm" and "eice".
func (a *account) Tunnel(kind string, in providers.Instance, port int) (providers.Tunnel, error) {
	switch kind {
	case "ssm":
		return a.ssmTunnel(in, port), nil
	case "eice":
		return a.eiceTunnel(in, port), nil
	}
	return providers.Tunnel{}, providers.ConfigError(fmt.Sprintf("tunnel %s does not reach EC2 instances", kind), "use ssm or eice")
}

const installCLIHint = "install the AWS CLI, version 2"

// withCredentialsAndRegion adds this account's credentials and the instance's region to an AWS CLI command.
func (a *account) withCredentialsAndRegion(
	ctx context.Context, p providers.Program, in providers.Instance,
) (providers.Program, error) {
	p.Args = append(slices.Clip(p.Args), "--region", in.Region)

	credentials, err := a.credentialsForCLI(ctx)
	if err != nil {
		return p, err
	}
	// Remove the inherited variables that the CLI could prefer to this account's credentials.
	p.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(identityVariables, name)
	})
	p.Env = slices.Concat(p.Env, credentials, []string{"AWS_REGION=" + in.Region})
	if endpoint := emulatorEndpoint(a.endpoint); endpoint != "" {
		p.Env = append(p.Env, "AWS_ENDPOINT_URL="+endpoint)
	}
	return p, nil
}

// credentialsForCLI returns the variables that give the AWS CLI this account's credentials.
func (a *account) credentialsForCLI(ctx context.Context) ([]string, error) {
	creds, err := a.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, explain(err, "sts:AssumeRole")
	}
	if creds.CanExpire {
		served, err := a.credentialVariables.Get(ctx,
			func() ([]string, error) { return serveCredentials(a.cfg.Credentials) })
		return slices.Concat(served, a.profileVariables()), err
	}
	variables := []string{"AWS_ACCESS_KEY_ID=" + creds.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + creds.SecretAccessKey}
	if creds.SessionToken != "" {
		variables = append(variables, "AWS_SESSION_TOKEN="+creds.SessionToken)
	}
	return variables, nil
}

// profileVariables returns the profile's settings for connections, for a CLI that may not read the AWS config.
func (a *account) profileVariables() (variables []string) {
	if a.usesFIPS() {
		variables = append(variables, "AWS_USE_FIPS_ENDPOINT=true")
	}
	for _, source := range a.cfg.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok && profile.CustomCABundle != "" {
			variables = append(variables, "AWS_CA_BUNDLE="+cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile.CustomCABundle))
		}
	}
	return variables
}

var identityVariables = []string{
	"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AWS_SECURITY_TOKEN", "AWS_CREDENTIAL_EXPIRATION", "AWS_REGION", "AWS_DEFAULT_REGION",
	"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_CREDENTIAL_FILE",
}

// cliError matches how the AWS CLI reports an error of the API.
var cliError = regexp.MustCompile(`An error occurred \((\w+)\)`)

// explainCLI derives a Hint and a Kind from the output of an AWS CLI command that has failed.
// If the output holds no API error, the failure is the relay's, and relayHint explains it.
func explainCLI(output, action string, relayHint func(message string) string) *providers.Error {
	if m := cliError.FindStringSubmatch(output); m != nil {
		return explainCode(m[1], action, false)
	}
	return &providers.Error{Hint: relayHint(output)}
}

// emptyBodyDigest is the payload hash for signing a WebSocket upgrade request, which has no body.
var emptyBodyDigest = fmt.Sprintf("%x", sha256.Sum256(nil))

// newUpgradeRequest returns the request that opens a WebSocket at address, and the credentials to sign it with.
func (a *account) newUpgradeRequest(ctx context.Context, address string) (*http.Request, aws.Credentials, error) {
	// The scheme ws becomes http, and wss becomes https.
	httpURL := "http" + strings.TrimPrefix(strings.TrimPrefix(address, "http"), "ws")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, httpURL, nil)
	if err != nil { // the error would quote the address, which may be a secret
		return nil, aws.Credentials{}, errors.New("the cloud gave a relay's address that is not a URL")
	}
	creds, err := a.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, creds, explain(err, "sts:AssumeRole")
	}
	return request, creds, nil
}
