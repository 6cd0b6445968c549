// Package providertest holds the conformance suites of the drivers. Every driver must pass [Source.Run].
//
// A cloud's driver is tested against the simulated cloud of package sandbox.
// [Subject.Run] tests its listing, and [Tunnel.Run] tests a built-in tunnel client. A driver's own tests can also use
// [Subject.Start] to get a [Fixture].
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

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

// A Subject describes the driver under test.
type Subject struct {
	// Open returns a provider that talks to cloud, for the account and region of Template.
	Open func(t *testing.T, cloud *sandbox.Cloud) providers.Provider
	// Template is an instance as the provider should report it, except for its id, name and state.
	Template providers.Instance
	// ListAction is the sandbox.Request.Action of the call that lists instances.
	ListAction string
	// Throttled and Denied are the cloud's replies for too many requests and for a missing permission.
	Throttled sandbox.Fault
	Denied    sandbox.Fault
}

// StartCloud starts a simulated cloud, which runs until the test ends.
func StartCloud(t *testing.T) *sandbox.Cloud {
	testkit.NeedIsolation(t)
	cloud, err := sandbox.StartCloud()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cloud.Close)
	return cloud
}

// A Fixture is a provider with its own simulated cloud.
type Fixture struct {
	Subject  Subject
	Cloud    *sandbox.Cloud
	Relays   *relay.Services
	Provider providers.Provider

	t *testing.T
}

// Start returns a fixture with n running instances. Their names are vm-1, vm-2 and so on, and their ids start at 1000.
func (s Subject) Start(t *testing.T, n int) Fixture {
	cloud := StartCloud(t)
	relays := relay.Serve(cloud)
	t.Cleanup(relays.Close)
	instances := make([]sandbox.Instance, n)
	for i := range instances {
		instances[i].Instance = s.instance(i)
	}
	cloud.Add(instances...)
	return Fixture{
		Subject:  s,
		Cloud:    cloud,
		Relays:   relays,
		Provider: s.Open(t, cloud),
		t:        t,
	}
}

// instance returns the instance at index i of a fixture.
func (s Subject) instance(i int) providers.Instance {
	in := s.Template
	in.ID = fmt.Sprint(1000 + i)
	in.Name = fmt.Sprint("vm-", i+1)
	in.State = providers.StateRunning
	return in
}

// Fail makes the cloud reply with fault to the requests for an action that match. It replaces any earlier fault.
func (f Fixture) Fail(action string, fault sandbox.Fault, match func(sandbox.Request) bool) {
	f.Cloud.Update(func(s *sandbox.State) {
		s.Fault = func(r sandbox.Request) *sandbox.Fault {
			if r.Action == action && match(r) {
				return &fault
			}
			return nil
		}
	})
}

// FailListing is Fail for the subject's ListAction.
func (f Fixture) FailListing(fault sandbox.Fault, match func(sandbox.Request) bool) {
	f.Fail(f.Subject.ListAction, fault, match)
}

// Page matches the requests for page n, counting from 1.
func Page(n int) func(sandbox.Request) bool {
	return func(r sandbox.Request) bool { return r.Page == n }
}

// Always matches every request.
func Always(sandbox.Request) bool { return true }

// counting matches every request, and counts the requests in calls.
func counting(calls *atomic.Int64) func(sandbox.Request) bool {
	return func(sandbox.Request) bool {
		calls.Add(1)
		return true
	}
}

func (f Fixture) list(ctx context.Context, names ...string) ([]providers.Instance, error) {
	return f.Provider.List(ctx, providers.Query{Region: f.Subject.Template.Region, Names: names})
}

// WantCount lists the instances that match names, and fails the test unless there are n, all distinct.
func (f Fixture) WantCount(n int, names ...string) []providers.Instance {
	f.t.Helper()
	instances, err := f.list(f.t.Context(), names...)
	ids := map[string]bool{}
	for _, in := range instances {
		ids[in.ID] = true
	}
	if err != nil || len(instances) != n || len(ids) != n {
		f.t.Fatalf("got %d instances, %d distinct, and error %v; want %d", len(instances), len(ids), err, n)
	}
	return instances
}

// WantError lists all instances, and fails the test unless it gets none and an error that contains text.
func (f Fixture) WantError(text string) error {
	f.t.Helper()
	instances, err := f.list(f.t.Context())
	if err == nil || len(instances) > 0 || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("got %d instances and error %v; want none, and an error with %q", len(instances), err, text)
	}
	return err
}

// inState returns a provider whose simulated cloud is in the given state.
func (s Subject) inState(t *testing.T, state State) providers.Provider {
	f := s.Start(t, state.Instances)
	switch {
	case state.FailsPartway:
		f.Cloud.Update(func(cloud *sandbox.State) { cloud.PageSize = 2 })
		f.FailListing(sandbox.Fault{Status: http.StatusBadRequest, Code: "Broken"}, Page(2))
	case state.Garbage != "":
		f.FailListing(sandbox.Fault{Status: http.StatusOK, Body: state.Garbage}, Page(1))
	case state.Stalled != nil:
		f.FailListing(sandbox.Fault{Stall: true}, func(sandbox.Request) bool {
			state.Stalled()
			return true
		})
	}
	return f.Provider
}

// Run runs the suite of every driver, and then the tests that only a cloud needs.
func (s Subject) Run(t *testing.T) {
	Source{Open: s.inState, Region: s.Template.Region}.Run(t)
	for name, test := range listingTests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

var listingTests = map[string]func(*testing.T, Subject){
	"instance fields": testInstanceFields,
	"filter by facts": testFilterByFacts,
	"an empty page is not the last": func(t *testing.T, s Subject) {
		f := s.Start(t, 3)
		f.FailListing(sandbox.Fault{Empty: true}, Page(1))
		f.WantCount(3)
	},
	"filter by name in one request": func(t *testing.T, s Subject) {
		f := s.Start(t, 30)
		f.WantCount(13, "vm*2*", "vm*30")
		isToken := func(r sandbox.Request) bool { return r.Action == "token" }
		if requests := slices.DeleteFunc(f.Cloud.TakeRequests(), isToken); len(requests) != 1 {
			t.Errorf("made %d requests", len(requests))
		}
	},
	"too many names for a filter": func(t *testing.T, s Subject) {
		names := slices.Repeat([]string{"no*such*name"}, 3000)
		s.Start(t, 3).WantCount(3, names...)
	},
	"many names, some of which overlap": func(t *testing.T, s Subject) {
		names := slices.Repeat([]string{"vm*2*", "a*long*name*that*nothing*has", "vm*30"}, 60)
		s.Start(t, 30).WantCount(13, names...)
	},
	"throttling and outages are retried": func(t *testing.T, s Subject) {
		f := s.Start(t, 3)
		outage := sandbox.Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
		for _, fault := range []sandbox.Fault{s.Throttled, outage} {
			var calls atomic.Int64
			f.FailListing(fault, func(sandbox.Request) bool { return calls.Add(1) <= 2 })
			f.WantCount(3)
		}
	},
	"a denial is not retried": func(t *testing.T, s Subject) {
		f := s.Start(t, 1)
		var calls atomic.Int64
		f.FailListing(s.Denied, counting(&calls))
		const hintSeparator = "; "
		if err := f.WantError(hintSeparator); !errors.Is(err, providers.ErrDenied) || calls.Load() != 1 {
			t.Errorf("got %v after %d calls", err, calls.Load())
		}
	},
}

func testInstanceFields(t *testing.T, s Subject) {
	f := s.Start(t, 1)
	f.Cloud.Update(func(state *sandbox.State) { state.Instances[0].State = "stopped" })
	want := s.instance(0)
	want.State = "stopped"
	got := f.WantCount(1)[0]
	delete(got.Tags, "Name")
	delete(got.Tags, providers.ProfileTag)
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func testFilterByFacts(t *testing.T, s Subject) {
	f := s.Start(t, 6)
	wantCount := func(n int, facts map[string][]string) {
		t.Helper()
		got, err := f.Provider.List(t.Context(), providers.Query{Region: s.Template.Region, Facts: facts})
		if err != nil || len(got) != n {
			t.Errorf("%q: got %d instances, want %d: %v", facts, len(got), n, err)
		}
	}
	f.Cloud.Update(func(state *sandbox.State) {
		for i, role := range []string{"web", "web", "db", `a\b`, "a*", ""} {
			state.Instances[i].Tags = map[string]string{"role": role, "even": fmt.Sprint(i%2 == 0)}
		}
	})
	wantCount(2, map[string][]string{"tag.role": {"web"}})
	wantCount(3, map[string][]string{"tag.role": {"web", "db"}})
	wantCount(1, map[string][]string{"tag.role": {"web"}, "tag.even": {"true"}})

	// A fact that the cloud's filter cannot express exactly is not filtered on, so all six instances are listed.
	wantCount(6, map[string][]string{"tag.role": {"web", `a\b`}})
	wantCount(6, map[string][]string{"tag.role": {"a*"}})
	wantCount(6, map[string][]string{"tag.role": {""}, "platform": {"linux"}})

	f.Cloud.Update(func(state *sandbox.State) { state.Instances[0].Zone = "north1-x" })
	wantCount(5, map[string][]string{"zone": {s.Template.Zone}})
	wantCount(1, map[string][]string{"zone": {s.Template.Zone}, "tag.role": {"web"}})
}
