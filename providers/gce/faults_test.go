package gce

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestErrorRepliesAreExplained(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]sandbox.Fault{
		"no such thing": {Status: http.StatusOK, Body: `{"error": {"code": 400, "message": "no such thing"}}`},
		"check zones": {
			Status:  http.StatusBadRequest,
			Code:    "invalid",
			Message: "Invalid value for field 'zone': 'us-east1'. Unknown zone.",
		},
		"; enable that API":    {Status: http.StatusForbidden, Code: "accessNotConfigured"},
		"; the token's access": {Status: http.StatusForbidden, Code: "insufficientPermissions"},
		"; enable billing": {
			Status: http.StatusForbidden,
			Body:   `{"error": {"code": 403, "details": [{"links": []}, {"reason": "BILLING_DISABLED"}]}}`,
		},
	} {
		f := subject().Start(t, 3)
		f.Cloud.Update(func(s *sandbox.State) { s.PageSize = 2 })
		f.FailListing(fault, providertest.Page(2))
		_ = f.WantError(want)
	}
}

func TestAZoneThatKeepsFailingIsUnreachable(t *testing.T) {
	t.Parallel()
	s := subject()
	f := subject(s.Template.Zone, "asia-east1-a").Start(t, 2)
	f.Fail("list", sandbox.Fault{Status: http.StatusServiceUnavailable}, func(r sandbox.Request) bool {
		return r.Place == "asia-east1-a"
	})
	_, err := f.Provider.List(t.Context(), providers.Query{})
	partial, ok := errors.AsType[*providers.PartialError](err)
	if !ok || len(partial.Instances) != 2 || partial.Regions["asia-east1"] == nil {
		t.Errorf("got %v, want the instances of the other zone", err)
	}
}

func TestFilterIsDroppedWhenItsQuotaIsExceeded(t *testing.T) {
	t.Parallel()
	for _, fault := range []sandbox.Fault{
		{Body: `{"items": {"zones/us-east1-b": {"warning": {"code": "LIST_OVERHEAD_QUOTA_EXCEED"}}}}`},
		{
			Status:  http.StatusForbidden,
			Code:    "rateLimitExceeded",
			Message: "Quota exceeded for quota metric 'Filtered list cost overhead'",
		},
	} {
		f := subject().Start(t, 3)
		f.FailListing(fault, func(r sandbox.Request) bool { return r.Filter != "" })
		f.WantCount(3, "vm-1")
		f.FailListing(fault, providertest.Page(1))
		_ = f.WantError("quota for lists")
	}
}

func TestThrottlingIsRetriedUntilTheDeadline(t *testing.T) {
	t.Parallel()
	for throttledFor, want := range map[time.Duration]error{50 * time.Second: nil, time.Hour: providers.ErrThrottled} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			calls := 0
			_, err := callAPI(ctx, "", func() (bool, error) {
				calls++
				if time.Since(began) < throttledFor {
					return false, &googleapi.Error{Code: http.StatusTooManyRequests}
				}
				return true, nil
			})
			if !errors.Is(err, want) || calls > 40 {
				t.Errorf("got %v after %d calls", err, calls)
			}
		})
	}
}

func TestHasComputeDisabled(t *testing.T) {
	p := &project{id: "acme"}
	p.membership.Store(&membership{number: "42"})
	const bodyFormat = `{"error": {"details": [{
		"reason": "SERVICE_DISABLED",
		"metadata": {"service": "%s.googleapis.com", "consumer": "projects/%s"}
	}]}}`
	tests := []struct {
		service, project string
		want             bool
	}{
		{service: "compute", project: "42", want: true},
		{service: "compute", project: "acme", want: true},
		{service: "compute", project: "7"},
		{service: "cloudresourcemanager", project: "42"},
	}
	for _, test := range tests {
		apiErr := &googleapi.Error{Code: http.StatusForbidden, Body: fmt.Sprintf(bodyFormat, test.service, test.project)}
		if got := p.hasComputeDisabled(explain(apiErr, "")); got != test.want {
			t.Errorf("%s disabled in %s: got %t", test.service, test.project, got)
		}
	}
}

func TestUserCredentialsFromGcloud(t *testing.T) {
	cloud := providertest.StartCloud(t)
	dir := t.TempDir()
	t.Setenv("CLOUDSDK_CONFIG", dir)
	// The plain type authorized_user always takes its tokens from Google, so no test may use it.
	login := fmt.Appendf(nil, `{
		"type": "external_account_authorized_user",
		"client_id": "a",
		"client_secret": "b",
		"refresh_token": "c",
		"quota_project_id": "payer",
		"token_url": "%s/token"
	}`, cloud.URL())
	if err := os.WriteFile(filepath.Join(dir, "application_default_credentials.json"), login, 0o600); err != nil {
		t.Fatal(err)
	}
	if !hasAmbientCredentials() {
		t.Fatal("the credentials were not found")
	}
	cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			if r.Action == "userinfo" {
				return &sandbox.Fault{Status: http.StatusUnauthorized}
			}
			return nil
		}
	})
	accounts, err := open(t.Context(), settings{Projects: []string{"acme"}, Endpoint: cloud.URL()})
	if err != nil {
		t.Fatal(err)
	}
	// A token without the e-mail scope must give ErrDenied, which callers report only as a warning.
	finder := accounts[0].Provider.(providers.UserFinder)
	_, err = finder.Users(t.Context(), []providers.Instance{{ManagedLogin: new(true)}})
	requests := cloud.TakeRequests()
	if !errors.Is(err, providers.ErrDenied) || requests[len(requests)-1].QuotaProject != "payer" {
		t.Errorf("got %v after %+v", err, requests)
	}
}

func TestWhichInstancesUseOSLogin(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 0)
	f.Cloud.Update(func(s *sandbox.State) { s.OSLogin["acme"] = "ops" })
	const (
		disabled = `"metadata": {"items": [{"key": "enable-oslogin", "value": "FALSE"}]}`
		windows  = `"licenses": ["https://example.com/v1/projects/windows-cloud/global/licenses/any"]`
	)
	f.FailListing(sandbox.Fault{Body: `{"items": {"zones/us-east1-b": {"instances": [
		{"id": "1"},
		{"id": "2", "resourceStatus": {"effectiveInstanceMetadata": {"enableOsloginMetadataValue": true}}, ` + disabled + `},
		{"id": "3", "resourceStatus": {"effectiveInstanceMetadata": {"enableOsloginMetadataValue": false}}},
		{"id": "4", "disks": [{"boot": true, ` + windows + `}]},
		{"id": "5", "disks": [{` + windows + `}]}
	]}}}`}, providertest.Page(1))
	instances := f.WantCount(5)
	logins, err := f.Provider.(providers.UserFinder).Users(t.Context(), instances)
	got := fmt.Sprint(slices.Sorted(maps.Keys(logins)))
	if err != nil || got != "[1 2 5]" || instances[3].Platform != "windows" {
		t.Errorf("got %s, %v, and the platform %s", got, err, instances[3].Platform)
	}
}
