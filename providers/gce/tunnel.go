package gce

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/auth"
	"google.golang.org/api/cloudresourcemanager/v3"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel/iap"
)

// Tunnel implements providers.Tunneler for the kind "iap".
func (p *project) Tunnel(kind string, in providers.Instance, port int) (providers.Tunnel, error) {
	if kind != "iap" {
		return providers.Tunnel{}, configError(fmt.Sprintf("tunnel %s does not reach GCE instances", kind), "use iap")
	}
	options := iap.Options{
		Client:   p.sockets,
		Relay:    p.relay(),
		Project:  p.id,
		Zone:     in.Zone,
		Instance: in.Name,
		Port:     port,
		Token:    p.token,
	}
	return providers.Tunnel{
		Dial:       func(ctx context.Context) (net.Conn, error) { return iap.Dial(ctx, options) },
		Program:    func(ctx context.Context) (providers.Program, error) { return p.gcloud(ctx, in, port) },
		Needs:      []string{"gcloud"},
		Explain:    explainGcloud,
		Permission: useIAP,
		Check:      p.checkIAP,
	}, nil
}

// gcloud returns the command that opens a tunnel.
func (p *project) gcloud(ctx context.Context, in providers.Instance, port int) (providers.Program, error) {
	// gcloud would use its own login, which may be another account's, so it is given this provider's credentials.
	identity := "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=" + p.options.KeyFile
	if p.options.KeyFile == "" || p.creds.JSON() == nil {
		token, err := p.token(ctx, false)
		if err != nil {
			return providers.Program{}, err
		}
		identity = "CLOUDSDK_AUTH_ACCESS_TOKEN=" + token
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CLOUDSDK_AUTH_") })
	program := providers.Program{
		Args: []string{"gcloud", "compute", "start-iap-tunnel", in.Name, strconv.Itoa(port), "--listen-on-stdin",
			"--project=" + p.id, "--zone=" + in.Zone, "--verbosity=warning", "--quiet"},
		Env:     append(env, identity),
		Install: "install the Google Cloud CLI",
	}
	if emulated(p.options.Endpoint) {
		program.Args = append(program.Args, "--iap-tunnel-url-override="+p.relay()+"/v4")
		program.Env = append(program.Env, "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+p.options.Endpoint+"/compute/v1/")
	}
	return program, nil
}

func (s *session) relay() string {
	if emulated(s.options.Endpoint) {
		return "ws" + strings.TrimPrefix(s.options.Endpoint, "http")
	}
	return iap.Relay
}

// token returns an access token. Credentials keep theirs until it expires, so a fresh one takes new credentials.
func (s *session) token(ctx context.Context, fresh bool) (_ string, err error) {
	creds := s.creds
	if fresh {
		creds, err = loadCredentials(s.options)
	}
	if err != nil {
		return "", err
	}
	token, err := call(ctx, "the use of these credentials", func() (*auth.Token, error) { return creds.Token(ctx) })
	if err != nil {
		return "", err
	}
	return token.Value, nil
}

// gcloudCode matches how gcloud quotes the code that IAP closed with: [4003: 'failed to connect to backend'].
var gcloudCode = regexp.MustCompile(`\[(4\d{3})[:\]]`)

const useIAP = "iap.tunnelInstances.accessViaIAP"

func explainGcloud(printed string) *providers.Error {
	m := gcloudCode.FindStringSubmatch(printed)
	if m == nil {
		return new(providers.Error)
	}
	code, _ := strconv.Atoi(m[1]) // it is four digits
	return iap.Explain(code)
}

// checkIAP returns nothing if the question cannot be asked, which needs Resource Manager's API.
func (p *project) checkIAP(ctx context.Context) (string, error) {
	service, err := cloudresourcemanager.NewService(ctx, p.otherOptions()...)
	if err != nil {
		return "", err
	}
	granted, err := service.Projects.TestIamPermissions("projects/"+p.id, &cloudresourcemanager.TestIamPermissionsRequest{Permissions: []string{useIAP}}).Context(ctx).Do()
	switch {
	case err != nil:
		return "", ctx.Err()
	case !slices.Contains(granted.Permissions, useIAP):
		return "", &providers.Error{Message: useIAP + " is not granted on the project", Hint: "grant roles/iap.tunnelResourceAccessor, unless each instance grants it", Kind: providers.ErrDenied}
	}
	return "granted on the project", nil
}
