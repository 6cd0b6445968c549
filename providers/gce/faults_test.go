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

func TestRepliesThatAreExplained(t *testing.T) {
	t.Parallel()
	const forbidden = http.StatusForbidden
	for want, fault := range map[string]sandbox.Fault{
		"no such thing":        {Status: http.StatusOK, Body: `{"error": {"code": 400, "message": "no such thing"}}`},
		"check zones":          {Status: http.StatusBadRequest, Code: "invalid", Message: "Invalid value for field 'zone': 'us-east1'. Unknown zone."},
		"; enable that API":    {Status: forbidden, Code: "accessNotConfigured"},
		"; the token's access": {Status: forbidden, Code: "insufficientPermissions"},
		"; enable billing":     {Status: forbidden, Body: `{"error": {"code": 403, "details": [{"links": []}, {"reason": "BILLING_DISABLED"}]}}`},
	} {
		f := subject().Start(t, 3)
		f.Cloud.Update(func(s *sandbox.State) { s.PageSize = 2 })
		f.Fault(fault, providertest.Page(2))
		_ = f.WantError(want)
	}
}

func TestAFilterThatCostsTooMuchIsDropped(t *testing.T) {
	t.Parallel()
	for _, fault := range []sandbox.Fault{
		{Body: `{"items": {"zones/us-east1-b": {"warning": {"code": "LIST_OVERHEAD_QUOTA_EXCEED"}}}}`},
		{Status: http.StatusForbidden, Code: "rateLimitExceeded", Message: "Quota exceeded for quota metric 'Filtered list cost overhead'"},
	} {
		f := subject().Start(t, 3)
		f.Fault(fault, func(r sandbox.Request) bool { return r.Filter != "" })
		f.WantCount(3, "vm-1")
		f.Fault(fault, providertest.Page(1))
		_ = f.WantError("quota for lists")
	}
}

func TestThrottlingIsWaitedOutUntilTheDeadline(t *testing.T) {
	t.Parallel()
	for throttledFor, want := range map[time.Duration]error{50 * time.Second: nil, time.Hour: providers.ErrThrottled} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			calls := 0
			_, err := call(ctx, "", func() (bool, error) {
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

func TestOnlyAProjectsOwnComputeBeingOffEmptiesIt(t *testing.T) {
	p := &project{id: "acme"}
	p.listed.Store(&listedProject{number: "42"})
	for about, want := range map[[2]string]bool{
		{"compute", "42"}: true, {"compute", "acme"}: true, {"compute", "7"}: false, {"cloudresourcemanager", "42"}: false,
	} {
		body := fmt.Sprintf(`{"error": {"details": [{"reason": "SERVICE_DISABLED", "metadata": {"service": "%s.googleapis.com", "consumer": "projects/%s"}}]}}`, about[0], about[1])
		if p.hasComputeOff(explain(&googleapi.Error{Code: http.StatusForbidden, Body: body}, "")) != want {
			t.Errorf("%q: want %t", about, want)
		}
	}
}

func TestAUsersOwnCredentials(t *testing.T) {
	cloud := providertest.StartCloud(t)
	dir := t.TempDir()
	t.Setenv("CLOUDSDK_CONFIG", dir)
	// The plain type authorized_user always takes its tokens from Google, so no test may use it.
	login := fmt.Appendf(nil, `{"type": "external_account_authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c", "quota_project_id": "payer", "token_url": "%s/token"}`, cloud.URL())
	if err := os.WriteFile(filepath.Join(dir, "application_default_credentials.json"), login, 0o600); err != nil || !ambient() {
		t.Fatalf("they are not found, or %v", err)
	}
	cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			return map[string]*sandbox.Fault{"userinfo": {Status: http.StatusUnauthorized}}[r.Action]
		}
	})
	accounts, err := open(t.Context(), settings{Projects: []string{"acme"}, Endpoint: cloud.URL()})
	if err != nil {
		t.Fatal(err)
	}
	// A token with no e-mail scope is a denial, which is only a warning.
	_, err = accounts[0].Provider.(providers.UserFinder).Users(t.Context(), []providers.Instance{{ManagedLogin: new(true)}})
	if requests := cloud.TakeRequests(); !errors.Is(err, providers.ErrDenied) || requests[len(requests)-1].QuotaProject != "payer" {
		t.Errorf("got %v after %+v", err, requests)
	}
}

func TestWhoUsesOSLogin(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 0)
	f.Cloud.Update(func(s *sandbox.State) { s.OSLogin["acme"] = "ops" })
	off := `"metadata": {"items": [{"key": "enable-oslogin", "value": "FALSE"}]}`
	f.Fault(sandbox.Fault{Body: `{"items": {"zones/us-east1-b": {"instances": [
		{"id": "1"},
		{"id": "2", ` + off + `, "resourceStatus": {"effectiveInstanceMetadata": {"enableOsloginMetadataValue": true}}},
		{"id": "3", "resourceStatus": {"effectiveInstanceMetadata": {"enableOsloginMetadataValue": false}}},
		{"id": "4", "disks": [{"boot": true, "licenses": ["https://example.com/v1/projects/windows-cloud/global/licenses/any"]}]},
		{"id": "5", "disks": [{"licenses": ["https://example.com/v1/projects/windows-cloud/global/licenses/any"]}]}
	]}}}`}, providertest.Page(1))
	instances := f.WantCount(5)
	logins, err := f.Provider.(providers.UserFinder).Users(t.Context(), instances)
	if got := fmt.Sprint(slices.Sorted(maps.Keys(logins))); err != nil || got != "[1 2 5]" || instances[3].Platform != "windows" {
		t.Errorf("got %s, %v, and the platform %s", got, err, instances[3].Platform)
	}
}
