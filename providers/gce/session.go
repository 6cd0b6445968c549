package gce

import (
	"context"
	"net/http"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/httptransport"
	"google.golang.org/api/option"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// A session holds the credentials and HTTP clients that a provider's projects share.
type session struct {
	settings settings
	creds    *auth.Credentials
	// quotaProject is the project that the credentials' requests are billed to, if any.
	quotaProject string
	// transport adds the credentials to each request.
	transport http.RoundTripper
	// websocketClient opens tunnels. It adds no credentials.
	websocketClient *http.Client
	// email caches the result of callerEmail.
	email lazy.Value[string]
}

func newSession(ctx context.Context, s settings) (*session, error) {
	creds, err := loadCredentials(s)
	if err != nil {
		return nil, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = maxConcurrentZones
	quotaProject, _ := creds.QuotaProjectID(ctx) // this reads only the credentials file and the environment
	client := &http.Client{Transport: apiTransport{quotaProject: quotaProject, next: base}}
	if err := httptransport.AddAuthorizationMiddleware(client, creds); err != nil {
		return nil, err
	}
	return &session{
		settings:        s,
		creds:           creds,
		quotaProject:    quotaProject,
		transport:       client.Transport,
		websocketClient: tunnel.NewClient(base),
	}, nil
}

// isEmulator reports whether endpoint serves all of Google's APIs, as an emulator does, and not only Compute.
func isEmulator(endpoint string) bool {
	return endpoint != "" && !strings.HasSuffix(endpoint, ".googleapis.com")
}

// computeOptions returns the options for a Compute client whose requests end with ctx.
// The client's list calls ignore their context, so the transport applies ctx to each request.
func (s *session) computeOptions(ctx context.Context) []option.ClientOption {
	transport := contextTransport{ctx: ctx, next: s.transport}
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: transport})}
	if s.settings.Endpoint != "" {
		options = append(options, option.WithEndpoint(s.settings.Endpoint))
	}
	return options
}

// clientOptions returns the options for a client of any Google API other than Compute.
func (s *session) clientOptions() []option.ClientOption {
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: s.transport})}
	if isEmulator(s.settings.Endpoint) {
		options = append(options, option.WithEndpoint(s.settings.Endpoint+"/"))
	}
	return options
}
