package fleet_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestErrorsTellTheirKindApart(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	f := w.Open()
	outage := errors.New("outage")
	selecting := func(target string) error {
		_, err := f.Select(t.Context(), target)
		return err
	}
	badConfig := w.Write("other/config.yaml", "providers: {p: {driver: nope}}")
	_, configErr := fleet.Open(fleet.Options{ConfigPath: badConfig})
	got := map[error]error{
		fleet.ErrConfig:  configErr,
		fleet.ErrTarget:  selecting("regoin=x"),
		fleet.ErrNoMatch: selecting("db"),
	}
	w.Fail("south", outage)
	got[fleet.ErrDiscovery] = selecting("web")
	for want, err := range got {
		for kind := range got {
			if errors.Is(err, kind) != errors.Is(want, kind) {
				t.Errorf("%q is %q: %t", err, kind, errors.Is(err, kind))
			}
		}
	}
	failure, _ := errors.AsType[roster.Failure](got[fleet.ErrDiscovery])
	if failure.Source.Region != "south" || !errors.Is(failure, outage) {
		t.Errorf("the failure is %v", failure)
	}
}

func TestOpenRefusesOptionsThatMakeNoSense(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for want, o := range map[string]fleet.Options{
		"negative":         {Parallel: -1},
		"not a policy":     {HostKeys: "maybe"},
		"not both":         {Config: new(roster.Config)},
		"unknown provider": {Providers: []string{"clod"}},
	} {
		o.ConfigPath = w.Dir
		o.Drivers = []providers.Driver{w.Driver()}
		if _, err := fleet.Open(o); !errors.Is(err, fleet.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAConfigMayBeAValue(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	f := w.Open(func(o *fleet.Options) {
		o.ConfigPath = ""
		o.Config = &roster.Config{Providers: []*roster.Provider{{Name: "mine", Driver: "fake"}}}
	})
	if hosts := w.Select(f, "provider=mine"); len(hosts) != 1 || hosts[0].Name != "web" {
		t.Errorf("got %q", roster.Names(hosts))
	}
	if _, err := f.Select(t.Context(), "@failed"); !errors.Is(err, fleet.ErrConfig) {
		t.Errorf("with no Name, @failed gave %v", err)
	}
}

func TestEachSelectionAsksTheCloudAgain(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	f := w.Open()
	for i, want := range []string{"web-0", "web-0 web-1"} {
		w.Add(providers.Instance{Name: fmt.Sprint("web-", i)})
		if got := strings.Join(roster.Names(w.Select(f, "web-*")), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyNamesNarrowAListing(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	f := w.Open()
	for target, narrow := range map[string]bool{
		"web":          true,
		"we*":          true,
		"id1":          false,
		"old-id1":      false,
		"i* or web":    false,
		"region=north": false,
	} {
		w.Select(f, target)
		whole := slices.ContainsFunc(w.TakeQueries(), func(q providers.Query) bool { return q.Names == nil })
		if whole == narrow {
			t.Errorf("%s: everything was listed: %t", target, whole)
		}
	}
}

func TestAFailedSource(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	w.Fail("south", errors.New("outage"))
	f := w.Open()

	w.Select(f, "region=north")
	if logged := w.Logged(); !strings.Contains(logged, "level=WARN ") || !strings.Contains(logged, "outage") {
		t.Errorf("where the target rules it out, the log has %q", logged)
	}
	if _, err := f.List(t.Context(), fleet.Query{Target: "region=north"}); !errors.Is(err, fleet.ErrDiscovery) {
		t.Errorf("List continued without it: %v", err)
	}

	w.Select(w.Open(func(o *fleet.Options) { o.AllowPartial = true }), "*")
	if logged := w.Logged(); !strings.Contains(logged, "level=WARN+2 msg=\"continuing without") {
		t.Errorf("with AllowPartial, the log has %q", logged)
	}

	kept := providers.Instance{ID: "id9", Name: "kept", State: providers.StateRunning, PrivateIP: "127.0.0.1"}
	found, err := f.List(t.Context(), fleet.Query{Target: "*", Fallback: func(s roster.Source) []roster.Listing {
		return []roster.Listing{{Source: s, Instances: []providers.Instance{kept}}}
	}})
	w.Check(err)
	got := roster.Names(found.Hosts)
	if !slices.Equal(got, []string{"kept", "web"}) || !found.Failed(found.Hosts[0].Source) {
		t.Errorf("with a fallback, got %q and the failures %v", got, found.Failures)
	}
}
