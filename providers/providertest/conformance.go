// Package providertest is the suite that every driver must pass, against the sandbox.
package providertest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cloudroster/roster/internal/testkit"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
)

// A Subject is one driver.
type Subject struct {
	// Open returns a provider for the sandbox, in which Like's account and region exist.
	Open func(t *testing.T, cloud *sandbox.Cloud) providers.Provider
	// Like is an instance as the provider should report it, but for its id, name and state.
	Like providers.Instance
	// Listing is the sandbox's name for the call that lists.
	Listing   string
	Throttled sandbox.Fault
	Denied    sandbox.Fault
}

// StartCloud starts a stand-in cloud, which lasts as long as the test.
func StartCloud(t *testing.T) *sandbox.Cloud {
	testkit.NeedIsolation(t)
	cloud, err := sandbox.StartCloud()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cloud.Close)
	return cloud
}

// A Fixture is a provider on a cloud of its own.
type Fixture struct {
	*testing.T
	Subject
	Cloud    *sandbox.Cloud
	Provider providers.Provider
}

// Start launches n running instances, vm-1 and up.
func (s Subject) Start(t *testing.T, n int) Fixture {
	cloud := StartCloud(t)
	instances := make([]sandbox.Instance, n)
	for i := range instances {
		instances[i].Instance = s.Like
		instances[i].ID, instances[i].Name, instances[i].State = fmt.Sprint(1000+i), fmt.Sprint("vm-", i+1), providers.StateRunning
	}
	cloud.Add(instances...)
	return Fixture{t, s, cloud, s.Open(t, cloud)}
}

// Fault has the cloud fail the listing requests that when picks.
func (f Fixture) Fault(fault sandbox.Fault, when func(sandbox.Request) bool) {
	f.Cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			if r.Action == f.Listing && when(r) {
				return &fault
			}
			return nil
		}
	})
}

// Page picks the requests for one page.
func Page(n int) func(sandbox.Request) bool {
	return func(r sandbox.Request) bool { return r.Page == n }
}

func (f Fixture) list(ctx context.Context, names ...string) ([]providers.Instance, error) {
	return f.Provider.List(ctx, providers.Query{Region: f.Like.Region, Names: names})
}

// WantCount lists, and expects n distinct instances.
func (f Fixture) WantCount(n int, names ...string) []providers.Instance {
	f.Helper()
	instances, err := f.list(f.Context(), names...)
	ids := map[string]bool{}
	for _, in := range instances {
		ids[in.ID] = true
	}
	if err != nil || len(instances) != n || len(ids) != n {
		f.Fatalf("got %d instances, %d distinct, and error %v; want %d", len(instances), len(ids), err, n)
	}
	return instances
}

// WantError lists, and expects no instance and an error that holds text.
func (f Fixture) WantError(text string) error {
	f.Helper()
	instances, err := f.list(f.Context())
	if err == nil || len(instances) > 0 || !strings.Contains(err.Error(), text) {
		f.Fatalf("got %d instances and error %v; want none, and an error with %q", len(instances), err, text)
	}
	return err
}

// Run runs the suite.
func (s Subject) Run(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.test(s.Start(t, c.instances))
		})
	}
}

var cases = []struct {
	name      string
	instances int
	test      func(Fixture)
}{
	{"no instances", 0, func(f Fixture) { f.WantCount(0) }},
	{"every page", 2501, func(f Fixture) { f.WantCount(2501) }},
	{"facts", 1, func(f Fixture) {
		f.Cloud.Update(func(s *sandbox.State) { s.Instances[0].State = "stopped" })
		got := f.WantCount(1)[0]
		want := f.Like
		want.ID = "1000"
		want.Name = "vm-1"
		want.State = "stopped"
		delete(got.Tags, "Name")
		delete(got.Tags, providers.ProfileMark)
		if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
			f.Errorf("got  %+v\nwant %+v", got, want)
		}
	}},
	{"an empty page is not the end", 3, func(f Fixture) {
		f.Fault(sandbox.Fault{Empty: true}, Page(1))
		f.WantCount(3)
	}},
	{"by name, in one request", 30, func(f Fixture) {
		f.WantCount(13, "vm*2*", "vm*30")
		if n := len(slices.DeleteFunc(f.Cloud.TakeRequests(), func(r sandbox.Request) bool { return r.Action == "token" })); n != 1 {
			f.Errorf("made %d requests", n)
		}
	}},
	{"too many names for a filter", 3, func(f Fixture) { f.WantCount(3, slices.Repeat([]string{"no*such*name"}, 3000)...) }},
	{"many names, some of which overlap", 30, func(f Fixture) {
		f.WantCount(13, slices.Repeat([]string{"vm*2*", "a*long*name*that*nothing*has", "vm*30"}, 60)...)
	}},
	{"by facts", 6, byFacts},
	{"a failed page fails the listing", 3, func(f Fixture) {
		f.Cloud.Update(func(s *sandbox.State) { s.PageSize = 2 })
		f.Fault(sandbox.Fault{Status: http.StatusBadRequest, Code: "Broken"}, Page(2))
		_ = f.WantError("told to fail")
	}},
	{"a proxy's page is no empty fleet", 1, func(f Fixture) {
		f.Fault(sandbox.Fault{Status: http.StatusOK, Body: "<html><body>Sign in</body></html>"}, Page(1))
		_ = f.WantError("")
	}},
	{"throttling and outages are retried", 3, func(f Fixture) {
		for _, fault := range []sandbox.Fault{f.Throttled, {Status: http.StatusInternalServerError, Code: "InternalError"}} {
			var calls atomic.Int64
			f.Fault(fault, func(sandbox.Request) bool { return calls.Add(1) <= 2 })
			f.WantCount(3)
		}
	}},
	{"a denial is not retried", 1, func(f Fixture) {
		var calls atomic.Int64
		f.Fault(f.Denied, func(sandbox.Request) bool { return calls.Add(1) > 0 })
		if err := f.WantError("; "); !errors.Is(err, providers.ErrDenied) || calls.Load() != 1 {
			f.Errorf("got %v after %d calls", err, calls.Load())
		}
	}},
	{"a stalled request ends with its context", 1, func(f Fixture) {
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		f.Fault(sandbox.Fault{Stall: true}, func(sandbox.Request) bool { cancel(); return true })
		if _, err := f.list(ctx); !errors.Is(err, context.Canceled) {
			f.Errorf("got %v", err)
		}
	}},
}

func byFacts(f Fixture) {
	want := func(n int, facts map[string][]string) {
		got, err := f.Provider.List(f.Context(), providers.Query{Region: f.Like.Region, Facts: facts})
		if err != nil || len(got) != n {
			f.Errorf("%q: got %d instances, want %d: %v", facts, len(got), n, err)
		}
	}
	f.Cloud.Update(func(s *sandbox.State) {
		for i, role := range []string{"web", "web", "db", `a\b`, "a*", ""} {
			s.Instances[i].Tags = map[string]string{"role": role, "even": fmt.Sprint(i%2 == 0)}
		}
	})
	want(2, map[string][]string{"tag.role": {"web"}})
	want(3, map[string][]string{"tag.role": {"web", "db"}})
	want(1, map[string][]string{"tag.role": {"web"}, "tag.even": {"true"}})
	// What a filter cannot say exactly is left out of it.
	want(6, map[string][]string{"tag.role": {"web", `a\b`}})
	want(6, map[string][]string{"tag.role": {"a*"}})
	want(6, map[string][]string{"tag.role": {""}, "platform": {"linux"}})
	f.Cloud.Update(func(s *sandbox.State) { s.Instances[0].Zone = "north1-x" })
	want(5, map[string][]string{"zone": {f.Like.Zone}})
	want(1, map[string][]string{"zone": {f.Like.Zone}, "tag.role": {"web"}})
}
