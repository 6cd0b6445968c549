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

// A session is one set of credentials, shared by a provider's projects.
type session struct {
	options settings
	creds   *auth.Credentials
	// quotaProject is the one that the credentials charge their requests to, if any.
	quotaProject string
	transport    http.RoundTripper
	email        lazy.Value[string]
	// sockets opens WebSockets, and sends no credentials by itself.
	sockets *http.Client
}

func newSession(ctx context.Context, o settings) (*session, error) {
	creds, err := loadCredentials(o)
	if err != nil {
		return nil, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = zonesAtOnce
	quotaProject, _ := creds.QuotaProjectID(ctx) // it is only read from the file and the environment
	client := &http.Client{Transport: apiTransport{quotaProject, base}}
	if err := httptransport.AddAuthorizationMiddleware(client, creds); err != nil {
		return nil, err
	}
	return &session{options: o, creds: creds, quotaProject: quotaProject, transport: client.Transport, sockets: tunnel.NewClient(base)}, nil
}

// emulated reports whether endpoint stands in for all of Google's APIs, not for Compute alone.
func emulated(endpoint string) bool {
	return endpoint != "" && !strings.HasSuffix(endpoint, ".googleapis.com")
}

// computeOptions makes a client whose requests end with ctx. The Compute
// client's list calls drop their context, so the transport puts it back.
func (s *session) computeOptions(ctx context.Context) []option.ClientOption {
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: boundTransport{ctx, s.transport}})}
	if s.options.Endpoint != "" {
		options = append(options, option.WithEndpoint(s.options.Endpoint))
	}
	return options
}

// otherOptions is for Google's APIs other than Compute.
func (s *session) otherOptions() []option.ClientOption {
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: s.transport})}
	if emulated(s.options.Endpoint) {
		options = append(options, option.WithEndpoint(s.options.Endpoint+"/"))
	}
	return options
}
