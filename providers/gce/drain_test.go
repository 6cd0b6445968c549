package gce

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/providers"
)

// A drainFixture is an instance group of two, with Google's real delays, on a simulated clock.
type drainFixture struct {
	*testing.T
	cloud     *sandbox.Cloud
	project   *project
	instances []providers.Instance
}

func withDrainFixture(t *testing.T, test func(f *drainFixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &drainFixture{T: t, cloud: sandbox.NewCloud()}
		f.cloud.Update(func(s *sandbox.State) { s.PageSize = 1 })
		pool := sandbox.Pool{Driver: "gce", Account: "acme", Place: "us-east1-b", Delay: 5 * time.Minute}
		pool.Interval = 5 * time.Second
		for _, pool.Name = range []string{"web", "idle"} {
			pool.Unused = pool.Name == "idle"
			f.cloud.AddPool(pool)
		}
		for _, id := range []string{"1", "2"} {
			in := providers.Instance{Driver: "gce", Account: "acme", Zone: "us-east1-b", ID: id, Name: "h" + id, State: "running"}
			f.instances = append(f.instances, in)
			f.cloud.Add(sandbox.Instance{Instance: in})
			f.cloud.Join("web", id, "", 0)
			f.cloud.Join("idle", id, "", 0)
		}
		signIn := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Authorization", "Bearer "+sandbox.AccessToken)
			f.cloud.Handler().ServeHTTP(w, r)
		})
		transport := apiTransport{next: testkit.Transport{Handler: signIn}}
		session := &session{settings: settings{Endpoint: "http://127.0.0.1"}, transport: transport}
		f.project = &project{id: "acme", session: session}
		test(f)
	})
}

// scan returns the second instance's membership in the group, and in the backend service.
func (f *drainFixture) scan() (group, backend providers.Membership) {
	found, err := f.project.Memberships(f.Context(), f.instances)
	if got := fmt.Sprint(found["2"]); err != nil || got != "[instance group web backend service web]" {
		f.Fatal(got, err)
	}
	return found["2"][0], found["2"][1]
}

func (f *drainFixture) fail(action string, fault sandbox.Fault) {
	f.cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			if r.Action == action {
				return &fault
			}
			return nil
		}
	})
}

func (f *drainFixture) wantPool(members string) {
	f.Helper()
	if got := f.cloud.DescribeBalancing()[0]; got != "pool web "+members {
		f.Errorf("got %q", got)
	}
}

func (f *drainFixture) wantError(err error, text string) {
	f.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, text) {
		f.Errorf("got %s, want %q", got, text)
	}
}

func TestARemovalAlwaysWaitsOutTheTimeoutAndAMinute(t *testing.T) {
	withDrainFixture(t, func(f *drainFixture) {
		group, backend := f.scan()
		for range 2 {
			began := time.Now()
			f.wantError(f.project.Remove(f.Context(), group), "<nil>")
			if took := time.Since(began); took < 6*time.Minute {
				f.Errorf("it took %s on the simulated clock", took)
			}
			f.wantPool("h1:0=healthy")
		}
		for range 2 {
			f.wantError(f.project.Restore(f.Context(), group), "<nil>")
			f.wantError(f.project.Restore(f.Context(), backend), "<nil>")
			f.wantPool("h1:0=healthy h2:0=healthy")
		}
	})
}

func TestARestoreOutlastsARemovalThatIsStillUnderWay(t *testing.T) {
	withDrainFixture(t, func(f *drainFixture) {
		group, _ := f.scan()
		time.AfterFunc(10*time.Second, func() { f.cloud.Leave("web", "2") })
		f.wantError(f.project.Restore(f.Context(), group), "<nil>")
		time.Sleep(time.Hour)
		f.wantPool("h1:0=healthy h2:0=healthy")
	})
}

func TestAChangeWhoseReplyWasLostCountsAsDone(t *testing.T) {
	withDrainFixture(t, func(f *drainFixture) {
		group, _ := f.scan()
		isFirst := true
		f.cloud.Update(func(s *sandbox.State) {
			s.Fault = func(r sandbox.Request) *sandbox.Fault {
				if r.Action != "removeInstances" || !isFirst {
					return nil
				}
				isFirst = false
				return &sandbox.Fault{Status: http.StatusServiceUnavailable, Late: true}
			}
		})
		f.wantError(f.project.Remove(f.Context(), group), "<nil>")
		f.wantPool("h1:0=healthy")
	})
}

func TestFailuresOfADrainAreNamed(t *testing.T) {
	withDrainFixture(t, func(f *drainFixture) {
		group, backend := f.scan()
		f.fail("waitOperation", sandbox.Fault{
			Body: `{"kind":"compute#operation","status":"DONE","error":{"errors":[{"code":"ODD","message":"no"}]}}`,
		})
		f.wantError(f.project.Remove(f.Context(), group), "the operation failed with ODD: no")
		f.wantError(f.project.Restore(f.Context(), backend), "it is still not healthy after 15m0s")
		f.fail("getHealth", sandbox.Fault{
			Body: `{"healthStatus":[{"instance":"` + backend.Member + `","healthState":"RESTING"}]}`,
		})
		f.wantError(f.project.Restore(f.Context(), backend), `it is in the state "resting"`)
		f.fail("listInstances", sandbox.Fault{Stall: true})
		f.wantError(f.project.Restore(f.Context(), group), "no complete answer within 5m0s")

		f.fail("", sandbox.Fault{})
		time.AfterFunc(time.Minute, func() { f.cloud.Join("web", "2", "", 0) })
		f.wantError(f.project.Remove(f.Context(), group), "something else has added it")
	})
}

func TestAPartialScanIsAnError(t *testing.T) {
	withDrainFixture(t, func(f *drainFixture) {
		for action, fault := range map[string]sandbox.Fault{
			"backendServices": {Unreachable: "us-east1"},
			"listReferrers":   {Body: `{"warning":{"code":"UNREACHABLE"}}`},
		} {
			f.fail(action, fault)
			_, err := f.project.Memberships(f.Context(), f.instances)
			f.wantError(err, "Google could not list everything")
		}
	})
}

func TestAutoheals(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		check, onFailedCheck, onFailure string
		want                            bool
	}{
		{want: false},
		{check: "web", want: true},
		{check: "web", onFailedCheck: "DO_NOTHING", want: false},
		{check: "web", onFailedCheck: "DEFAULT_ACTION", onFailure: "DO_NOTHING", want: false},
		{check: "web", onFailedCheck: "REPAIR", onFailure: "DO_NOTHING", want: true},
	} {
		manager := &computepb.InstanceGroupManager{
			AutoHealingPolicies: []*computepb.InstanceGroupManagerAutoHealingPolicy{{HealthCheck: &test.check}},
			InstanceLifecyclePolicy: &computepb.InstanceGroupManagerInstanceLifecyclePolicy{
				OnFailedHealthCheck:    &test.onFailedCheck,
				DefaultActionOnFailure: &test.onFailure,
			},
		}
		if got := autoheals(manager); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
