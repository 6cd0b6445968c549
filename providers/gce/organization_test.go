package gce

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestOrganizationAccounts(t *testing.T) {
	t.Parallel()
	cloud := providertest.StartCloud(t)
	cloud.Update(func(s *sandbox.State) {
		s.PageSize = 1
		s.Units = map[string]string{"folders/2": "organizations/1", "folders/3": "folders/2"}
		s.Members = []sandbox.Member{
			{Driver: "gce", ID: "top", Parent: "organizations/1"},
			{Driver: "gce", ID: "middle", Parent: "folders/2"},
			{Driver: "gce", ID: "deep", Name: "Sandbox", Parent: "folders/3"},
			{Driver: "gce", ID: "deleted", Parent: "folders/2", State: "DELETE_REQUESTED"},
			{Driver: "gce", ID: "sys-" + strings.Repeat("1", 26), Parent: "folders/2"}, // from Apps Script
		}
	})
	keyFile := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(keyFile, cloud.ServiceAccountKey("acme"), 0o600); err != nil {
		t.Fatal(err)
	}
	tests := []struct {
		config values
		want   []string
	}{
		{values{"organization": {"1"}}, []string{"deep", "middle", "top"}},
		{values{"folders": {"2", "3"}, "projects": {"extra", "deep"}}, []string{"deep", "extra", "middle"}},
		{values{"folders": {"2"}, "projects": {"deep"}, "exclude_accounts": {"sand*"}}, []string{"middle"}},
		{values{"folders": {"2"}, "exclude_accounts": {sandbox.ProjectNumber("middle")}}, []string{"deep"}},
	}
	for _, test := range tests {
		s := settingsFrom(providers.Config{Values: test.config})
		s.KeyFile = keyFile
		s.Endpoint = cloud.URL()
		opened, err := open(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		accounts, err := opened[0].Provider.(providers.Directory).Accounts(t.Context())
		var got []string
		for _, account := range accounts {
			got = append(got, account.ID)
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%v: got %q, %v; want %q", test.config, got, err, test.want)
		}
	}
}
