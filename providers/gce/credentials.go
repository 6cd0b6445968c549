package gce

import (
	"encoding/json"
	"encoding/pem"
	"os"
	"path/filepath"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cloudroster/roster/providers"
)

var scopes = []string{"https://www.googleapis.com/auth/cloud-platform"}

func loadCredentials(o settings) (*auth.Credentials, error) {
	detect := &credentials.DetectOptions{Scopes: scopes}
	if o.KeyFile == "" {
		creds, err := defaultCredentials(detect)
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

func pemCredentials(o settings, key []byte) (*auth.Credentials, error) {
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

// gcloudCredentials returns the file that gcloud auth application-default login has left, or "".
func gcloudCredentials() string {
	home, _ := os.UserHomeDir()
	for _, dir := range []string{os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(home, ".config", "gcloud")} {
		path := filepath.Join(dir, "application_default_credentials.json")
		if _, err := os.Stat(path); dir != "" && err == nil {
			return path
		}
	}
	return ""
}

// defaultCredentials also looks in $CLOUDSDK_CONFIG, as Google's libraries for other languages do.
func defaultCredentials(detect *credentials.DetectOptions) (*auth.Credentials, error) {
	if os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") == "" {
		detect.CredentialsFile = gcloudCredentials() //nolint:staticcheck // the warning is about files from others, and this is the user's own
	}
	return credentials.DetectDefault(detect)
}
