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

func loadCredentials(s settings) (*auth.Credentials, error) {
	detect := &credentials.DetectOptions{Scopes: scopes}
	if s.KeyFile == "" {
		creds, err := defaultCredentials(detect)
		if err != nil {
			return nil, &providers.Error{
				Message: "no usable Google credentials: " + err.Error(),
				Hint:    "run gcloud auth application-default login, or set service_account_private_key",
			}
		}
		return creds, nil
	}
	key, err := os.ReadFile(s.KeyFile)
	if err == nil {
		// A key that was saved on Windows may have a byte order mark, and may be in UTF-16.
		key, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), key)
	}
	if err != nil {
		return nil, providers.ConfigError(err.Error(), "check service_account_private_key")
	}
	if json.Valid(key) {
		creds, err := credentials.NewCredentialsFromJSON(credentials.ServiceAccount, key, detect)
		if err != nil {
			return nil, providers.ConfigError(s.KeyFile+": "+err.Error(), "use a service account's key")
		}
		return creds, nil
	}
	return pemCredentials(s, key)
}

func pemCredentials(s settings, key []byte) (*auth.Credentials, error) {
	if block, _ := pem.Decode(key); block == nil {
		return nil, providers.ConfigError(s.KeyFile+" is neither JSON nor PEM", "download a JSON key for the service account")
	}
	if s.Email == "" {
		return nil, providers.ConfigError(s.KeyFile+" is a PEM key, which names no account", "set service_account_email_address")
	}
	tokenURL := "https://oauth2.googleapis.com/token"
	if isEmulator(s.Endpoint) {
		tokenURL = s.Endpoint + "/token"
	}
	tokens, err := auth.New2LOTokenProvider(&auth.Options2LO{
		Email:      s.Email,
		PrivateKey: key,
		TokenURL:   tokenURL,
		Scopes:     scopes,
	})
	if err != nil {
		return nil, providers.ConfigError(s.KeyFile+": "+err.Error(), "download a JSON key for the service account")
	}
	return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: auth.NewCachedTokenProvider(tokens, nil)}), nil
}

// gcloudCredentialsFile returns the file that "gcloud auth application-default login" wrote, or "" if there is none.
func gcloudCredentialsFile() string {
	home, _ := os.UserHomeDir()
	for _, dir := range []string{os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(home, ".config", "gcloud")} {
		path := filepath.Join(dir, "application_default_credentials.json")
		if _, err := os.Stat(path); dir != "" && err == nil {
			return path
		}
	}
	return ""
}

// defaultCredentials finds the application default credentials. Unlike Google's Go library, but like its libraries
// for other languages, it also looks in $CLOUDSDK_CONFIG.
func defaultCredentials(detect *credentials.DetectOptions) (*auth.Credentials, error) {
	if os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") == "" {
		//nolint:staticcheck // the deprecation is about untrusted files, and this file is the user's own
		detect.CredentialsFile = gcloudCredentialsFile()
	}
	return credentials.DetectDefault(detect)
}
