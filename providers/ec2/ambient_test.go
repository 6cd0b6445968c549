package ec2

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSuggest(t *testing.T) {
	const twoProfiles = "[profile prod]\nregion = eu-west-1\n[profile dev]\nregion = us-west-2\n"
	tests := []struct {
		name        string
		configFile  string
		env         map[string]string
		wantProfile string
		wantRegion  string
	}{
		{
			name:        "first profile by name",
			configFile:  twoProfiles,
			wantProfile: "dev",
			wantRegion:  "us-west-2",
		},
		{
			name:        "default profile without a region",
			configFile:  "[profile admin]\n[default]\n",
			wantProfile: "default",
			wantRegion:  "all",
		},
		{
			name:        "AWS_PROFILE",
			configFile:  twoProfiles,
			env:         map[string]string{"AWS_PROFILE": "prod"},
			wantProfile: "prod",
			wantRegion:  "eu-west-1",
		},
		{
			name:        "keys in the environment",
			configFile:  twoProfiles,
			env:         map[string]string{"AWS_ACCESS_KEY_ID": "a", "AWS_REGION": "sa-east-1"},
			wantProfile: "NAME",
			wantRegion:  "sa-east-1",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if hasAmbientCredentials() {
				t.Fatal("found credentials in an empty environment")
			}
			path := filepath.Join(t.TempDir(), "config")
			if err := os.WriteFile(path, []byte(test.configFile), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Setenv("AWS_CONFIG_FILE", path)
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			if !hasAmbientCredentials() {
				t.Error("found no credentials")
			}
			if got := suggest(t.Context()); got[0].Value != test.wantProfile || got[1].Value != test.wantRegion {
				t.Errorf("got %+v, want %s and %s", got, test.wantProfile, test.wantRegion)
			}
		})
	}
}
