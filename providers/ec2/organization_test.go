package ec2

import (
	"slices"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestOrganizationAccounts(t *testing.T) {
	t.Parallel()
	const (
		inRoot    = "100000000001"
		inUnit    = "100000000002"
		inSubunit = "100000000003"
	)
	cloud := providertest.StartCloud(t)
	cloud.Update(func(s *sandbox.State) {
		s.PageSize = 1
		s.Units = map[string]string{"ou-ab12-outer": "r-ab12", "ou-ab12-inner": "ou-ab12-outer"}
		s.Members = []sandbox.Member{
			{Driver: "ec2", ID: inSubunit, Name: "Sandbox", Parent: "ou-ab12-inner"},
			{Driver: "ec2", ID: inUnit, Name: "prod", Parent: "ou-ab12-outer"},
			{Driver: "ec2", ID: inRoot, Name: "billing", Parent: "r-ab12"},
			{Driver: "ec2", ID: "100000000004", Name: "closed", Parent: "ou-ab12-outer", State: "SUSPENDED"},
		}
	})
	tests := []struct{ parents, exclude, want []string }{
		{parents: []string{"all"}, want: []string{inRoot, inUnit, inSubunit}},
		{parents: []string{"ou-ab12-outer"}, want: []string{inUnit, inSubunit}},
		{parents: []string{"ou-ab12-inner", "r-ab12"}, want: []string{inRoot, inUnit, inSubunit}},
		{parents: []string{"all"}, exclude: []string{"sand*", inRoot}, want: []string{inUnit}},
	}
	for _, test := range tests {
		opened, err := open(t.Context(), new(configCache), settings{
			Regions:         []string{"eu-west-1"},
			Organization:    test.parents,
			ExcludeAccounts: test.exclude,
			AccessKeyID:     "a",
			SecretAccessKey: "b",
			Endpoint:        cloud.URL(),
		})
		if err != nil {
			t.Fatal(err)
		}
		accounts, err := opened[0].Provider.(providers.Directory).Accounts(t.Context())
		var got []string
		for _, account := range accounts {
			got = append(got, account.ID)
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%q without %q: got %q, %v; want %q", test.parents, test.exclude, got, err, test.want)
		}
	}
}
