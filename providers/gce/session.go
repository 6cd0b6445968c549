package gce

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"os"
	"strings"
	"sync"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/api/option"

	"github.com/cloudroster/roster/providers"
)

var scopes = []string{"https://www.googleapis.com/auth/cloud-platform"}

// A session is one set of credentials, shared by a provider's projects.
type session struct {
	options   Options
	creds     *auth.Credentials
	transport http.RoundTripper
	email     lazy[string]
}

func newSession(o Options) (*session, error) {
	creds, err := loadCredentials(o)
	if err != nil {
		return nil, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = zonesAtOnce
	client := &http.Client{Transport: base}
	if err := httptransport.AddAuthorizationMiddleware(client, creds); err != nil {
		return nil, err
	}
	return &session{options: o, creds: creds, transport: client.Transport}, nil
}

func loadCredentials(o Options) (*auth.Credentials, error) {
	detect := &credentials.DetectOptions{Scopes: scopes}
	if o.KeyFile == "" {
		creds, err := credentials.DetectDefault(detect)
		if err != nil {
			return nil, &providers.Error{
				Message: "no usable Google credentials: " + err.Error(),
				Hint:    "run gcloud auth application-default login, or set service_account_private_key",
			}
		}
		return creds, nil
	}
	key, err := os.ReadFile(o.KeyFile)
	if err == nil {
		key, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), key)
	}
	if err != nil {
		return nil, configError(err.Error(), "check service_account_private_key")
	}
	if json.Valid(key) {
		creds, err := credentials.NewCredentialsFromJSON(credentials.ServiceAccount, key, detect)
		if err != nil {
			return nil, configError(o.KeyFile+": "+err.Error(), "use a service account's key")
		}
		return creds, nil
	}
	return pemCredentials(o, key)
}

func pemCredentials(o Options, key []byte) (*auth.Credentials, error) {
	if block, _ := pem.Decode(key); block == nil {
		return nil, configError(o.KeyFile+" is neither JSON nor PEM", "download a JSON key for the service account")
	}
	if o.Email == "" {
		return nil, configError(o.KeyFile+" is a PEM key, which names no account", "set service_account_email_address")
	}
	tokenURL := "https://oauth2.googleapis.com/token"
	if emulated(o.Endpoint) {
		tokenURL = o.Endpoint + "/token"
	}
	tokens, err := auth.New2LOTokenProvider(&auth.Options2LO{Email: o.Email, PrivateKey: key, TokenURL: tokenURL, Scopes: scopes})
	if err != nil {
		return nil, configError(o.KeyFile+": "+err.Error(), "download a JSON key for the service account")
	}
	return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: auth.NewCachedTokenProvider(tokens, nil)}), nil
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

type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(r.WithContext(t.ctx))
}

// A lazy value is fetched once, by the first caller whose fetch succeeds.
type lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

func (l *lazy[T]) get(fetch func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value == nil {
		value, err := fetch()
		if err != nil {
			return value, err
		}
		l.value = &value
	}
	return *l.value, nil
}
