package gce

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/auth"
	iapapi "google.golang.org/api/iap/v1"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel/iap"
)

// Tunnel implements providers.Tunneler for the kind "iap".
func (p *project) Tunnel(kind string, in providers.Instance, port int) (providers.Tunnel, error) {
	if kind != "iap" {
		return providers.Tunnel{}, providers.ConfigError(fmt.Sprintf("tunnel %s does not reach GCE instances", kind), "use iap")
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
		Dial:               func(ctx context.Context) (net.Conn, error) { return iap.Dial(ctx, options) },
		Program:            func(ctx context.Context) (providers.Program, error) { return p.gcloudProgram(ctx, in, port) },
		ProgramCannotRenew: p.session.credentialsFile() == "",
		Needs:              []string{"gcloud"},
		Explain:            explainGcloud,
		Permission:         iapPermission,
		Check:              func(ctx context.Context) (string, error) { return p.checkIAP(ctx, in) },
	}, nil
}

// gcloudProgram returns the gcloud command that opens a tunnel.
func (p *project) gcloudProgram(ctx context.Context, in providers.Instance, port int) (providers.Program, error) {
	// gcloud would use its own login, which may be another account's, so it is given this provider's credentials.
	credentialsEnv := "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=" + p.session.credentialsFile()
	if p.session.credentialsFile() == "" {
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
		program.Env = append(program.Env,
			"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+endpoint+"/compute/v1/",
			"CLOUDSDK_AUTH_TOKEN_HOST="+endpoint+"/token",
		)
	}
	return program, nil
}

// credentialsFile returns the file from which gcloud can get tokens by itself, or "" if there is none,
// as for a PEM key or the metadata server.
func (s *session) credentialsFile() string {
	if s.creds.JSON() == nil {
		return ""
	}
	return cmp.Or(s.settings.KeyFile, os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), gcloudCredentialsFile())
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

// checkIAP asks IAP whether the caller has iapPermission on an instance, which may inherit it from its zone or project.
// If that API call fails, the result is inconclusive, and checkIAP returns "" and no error.
func (p *project) checkIAP(ctx context.Context, in providers.Instance) (string, error) {
	service, err := iapapi.NewService(ctx, p.session.clientOptions()...)
	if err != nil {
		return "", err
	}
	resource := "projects/" + p.id + "/iap_tunnel/zones/" + in.Zone + "/instances/" + in.Name
	request := &iapapi.TestIamPermissionsRequest{Permissions: []string{iapPermission}}
	granted, err := service.V1.TestIamPermissions(resource, request).Context(ctx).Do()
	switch {
	case err != nil:
		return "", ctx.Err()
	case !slices.Contains(granted.Permissions, iapPermission):
		return "", &providers.Error{
			Message: iapPermission + " is not granted on " + in.Name,
			Hint:    "grant roles/iap.tunnelResourceAccessor on the instance, its zone or its project",
			Kind:    providers.ErrDenied,
		}
	}
	return "granted on " + in.Name, nil
}
