package ec2

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/providers"
)

// An Instance Connect Endpoint carries this many connections, and a VPC has one endpoint.
const endpointConnections = 20

// Tunnel implements providers.Tunneler for the kinds "ssm" and "eice".
func (a *account) Tunnel(ctx context.Context, kind string, in providers.Instance, port int) (providers.Program, error) {
	p := providers.Program{Install: "install the AWS CLI, version 2"}
	switch kind {
	case "ssm":
		p.Args = []string{"aws", "ssm", "start-session", "--target", in.ID,
			"--document-name", "AWS-StartSSHSession", "--parameters", "portNumber=" + strconv.Itoa(port)}
		p.Install += ", and its Session Manager plugin"
	case "eice":
		p.Args = []string{"aws", "ec2-instance-connect", "open-tunnel", "--instance-id", in.ID, "--remote-port", strconv.Itoa(port)}
	default:
		return p, configError(fmt.Sprintf("tunnel %s does not reach EC2 instances", kind), "use ssm or eice")
	}
	p.Args = append(p.Args, "--region", in.Region)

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

// TunnelLimit implements providers.Tunneler.
func (a *account) TunnelLimit(kind string, in providers.Instance) (queue string, limit int) {
	if kind != "eice" {
		return "", 0
	}
	return in.Region + "/" + in.Network, endpointConnections
}
