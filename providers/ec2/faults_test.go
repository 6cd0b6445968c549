package ec2

import (
	"net/http"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestPageWithoutReservationSetIsAnError(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 3)
	f.Cloud.Update(func(s *sandbox.State) { s.PageSize = 2 })
	const body = "<DescribeInstancesResponse><requestId>1</requestId></DescribeInstancesResponse>"
	f.FailListing(sandbox.Fault{Status: http.StatusOK, Body: body}, providertest.Page(2))
	_ = f.WantError("not a listing")
}

// withRole returns a fixture whose provider assumes a role. sdkRegion, if set, is the value of AWS_REGION.
func withRole(t *testing.T, sdkRegion string, regions ...string) providertest.Fixture {
	s := subject()
	s.Template.Account = "100000000001"
	s.Open = func(t *testing.T, cloud *sandbox.Cloud) providers.Provider {
		if sdkRegion != "" {
			t.Setenv("AWS_REGION", sdkRegion)
		}
		accounts, err := open(t.Context(), new(configCache), settings{
			Regions:         regions,
			RoleARNs:        []string{"arn:aws:iam::100000000001:role/r"},
			AccessKeyID:     "a",
			SecretAccessKey: "b",
			Endpoint:        cloud.URL(),
		})
		if err != nil {
			t.Fatal(err)
		}
		return accounts[0].Provider
	}
	return s.Start(t, 1)
}

func TestRegionForAssumeRole(t *testing.T) {
	tests := []struct {
		sdkRegion string
		regions   []string
		want      string
	}{
		{regions: []string{"af-south-1", "eu-west-1"}, want: "eu-west-1"}, // af-south-1 requires opting in
		{regions: []string{"af-south-1"}, want: "us-east-1"},
		{sdkRegion: "me-south-1", regions: []string{"eu-west-1"}, want: "me-south-1"},
	}
	for _, test := range tests {
		t.Run(test.want, func(t *testing.T) {
			f := withRole(t, test.sdkRegion, test.regions...)
			f.WantCount(1)
			if got := f.Cloud.TakeRequests()[0]; got.Action != "AssumeRole" || got.Place != test.want {
				t.Errorf("%+v: got %+v", test, got)
			}
		})
	}
}

func TestOnlyPermanentCredentialErrorsAreCached(t *testing.T) {
	t.Parallel()
	f := withRole(t, "", "eu-west-1")
	f.Fail("AssumeRole", sandbox.Fault{Status: http.StatusBadRequest, Code: "Throttling"}, providertest.Always)
	_ = f.WantError("throttled")
	f.Fail("AssumeRole", sandbox.Fault{}, providertest.Always)
	f.WantCount(1)

	f = withRole(t, "", "eu-west-1")
	f.Fail("AssumeRole", sandbox.Fault{Status: http.StatusForbidden, Code: "RegionDisabledException"}, providertest.Always)
	_ = f.WantError("activate STS")
	f.Fail("AssumeRole", sandbox.Fault{}, providertest.Always)
	_ = f.WantError("activate STS")
}
