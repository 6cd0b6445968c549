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
		Client:   p.session.websocketClient,
		Relay:    p.session.relayURL(),
		Project:  p.id,
		Zone:     in.Zone,
		Instance: in.Name,
		Port:     port,
		Token:    p.session.token,
	}
	return providers.Tunnel{
		Dial:       func(ctx context.Context) (net.Conn, error) { return iap.Dial(ctx, options) },
		Program:    func(ctx context.Context) (providers.Program, error) { return p.gcloudProgram(ctx, in, port) },
		Needs:      []string{"gcloud"},
		Explain:    explainGcloud,
		Permission: iapPermission,
		Check:      p.checkIAP,
	}, nil
}

// gcloudProgram returns the gcloud command that opens a tunnel.
func (p *project) gcloudProgram(ctx context.Context, in providers.Instance, port int) (providers.Program, error) {
	// gcloud would use its own login, which may be another account's, so it is given this provider's credentials.
	credentialsEnv := "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=" + p.session.settings.KeyFile
	if p.session.settings.KeyFile == "" || p.session.creds.JSON() == nil {
		token, err := p.session.token(ctx, false)
		if err != nil {
			return providers.Program{}, err
		}
		credentialsEnv = "CLOUDSDK_AUTH_ACCESS_TOKEN=" + token
	}
	isAuthVariable := func(entry string) bool { return strings.HasPrefix(entry, "CLOUDSDK_AUTH_") }
	env := slices.DeleteFunc(os.Environ(), isAuthVariable)
	program := providers.Program{
		Args: []string{
			"gcloud", "compute", "start-iap-tunnel", in.Name, strconv.Itoa(port), "--listen-on-stdin",
			"--project=" + p.id, "--zone=" + in.Zone, "--verbosity=warning", "--quiet",
		},
		Env:     append(env, credentialsEnv),
		Install: "install the Google Cloud CLI",
	}
	if endpoint := p.session.settings.Endpoint; isEmulator(endpoint) {
		program.Args = append(program.Args, "--iap-tunnel-url-override="+p.session.relayURL()+"/v4")
		program.Env = append(program.Env, "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+endpoint+"/compute/v1/")
	}
	return program, nil
}

func (s *session) relayURL() string {
	if isEmulator(s.settings.Endpoint) {
		return "ws" + strings.TrimPrefix(s.settings.Endpoint, "http")
	}
	return iap.Relay
}

// token returns an access token. Credentials cache their token until it expires, so getting a fresh token requires
// loading the credentials again.
func (s *session) token(ctx context.Context, fresh bool) (string, error) {
	creds := s.creds
	if fresh {
		reloaded, err := loadCredentials(s.settings)
		if err != nil {
			return "", err
		}
		creds = reloaded
	}
	token, err := callAPI(ctx, "the use of these credentials", func() (*auth.Token, error) { return creds.Token(ctx) })
	if err != nil {
		return "", err
	}
	return token.Value, nil
}

// gcloudCode finds IAP's close code in gcloud's output, as in [4003: 'failed to connect to backend'].
var gcloudCode = regexp.MustCompile(`\[(4\d{3})[:\]]`)

const iapPermission = "iap.tunnelInstances.accessViaIAP"

func explainGcloud(output string) *providers.Error {
	m := gcloudCode.FindStringSubmatch(output)
	if m == nil {
		return new(providers.Error)
	}
	code, _ := strconv.Atoi(m[1]) // it is four digits
	return iap.Explain(code)
}

// checkIAP tests whether the caller has iapPermission on the project. The test needs the Resource Manager API.
// If that API call fails, the result is inconclusive, and checkIAP returns "" and no error.
func (p *project) checkIAP(ctx context.Context) (string, error) {
	service, err := cloudresourcemanager.NewService(ctx, p.session.clientOptions()...)
	if err != nil {
		return "", err
	}
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: []string{iapPermission}}
	granted, err := service.Projects.TestIamPermissions("projects/"+p.id, request).Context(ctx).Do()
	switch {
	case err != nil:
		return "", ctx.Err()
	case !slices.Contains(granted.Permissions, iapPermission):
		return "", &providers.Error{
			Message: iapPermission + " is not granted on the project",
			Hint:    "grant roles/iap.tunnelResourceAccessor, unless each instance grants it",
			Kind:    providers.ErrDenied,
		}
	}
	return "granted on the project", nil
}
