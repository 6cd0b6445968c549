package fleet_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// scriptedProvider answers each listing with the next of its replies.
type scriptedProvider struct {
	replies []func() ([]providers.Instance, error)
}

func (s *scriptedProvider) List(context.Context, providers.Query) ([]providers.Instance, error) {
	reply := s.replies[0]
	s.replies = s.replies[1:]
	return reply()
}

func selectByTag(t *testing.T, replies ...func() ([]providers.Instance, error)) ([]*roster.Host, error) {
	w := fleettest.New(t)
	driver := w.Driver()
	driver.Filters = func(string) bool { return true }
	driver.Open = func(context.Context, providers.Config) ([]providers.Account, error) {
		return []providers.Account{{Provider: &scriptedProvider{replies}}}, nil
	}
	f := w.Open(func(o *fleet.Options) { o.Drivers = []providers.Driver{driver} })
	return f.Select(t.Context(), "tag.Role=web")
}

func replyWith(instances ...providers.Instance) func() ([]providers.Instance, error) {
	return func() ([]providers.Instance, error) { return instances, nil }
}

func instance(id, name, role string) providers.Instance {
	return providers.Instance{
		ID:        id,
		Name:      name,
		State:     providers.StateRunning,
		PrivateIP: "127.0.0.1",
		Tags:      map[string]string{"Role": role},
	}
}

func TestAFailedSearchForDuplicateNamesFailsTheListing(t *testing.T) {
	t.Parallel()
	outage := func() ([]providers.Instance, error) { return nil, errors.New("outage") }
	_, err := selectByTag(t, replyWith(instance("id1", "web", "web")), outage)
	if !errors.Is(err, fleet.ErrDiscovery) {
		t.Errorf("got %v", err)
	}
}

func TestAHostThatAppearsBetweenTwoListingsGetsTheRightName(t *testing.T) {
	t.Parallel()
	first := instance("id1", "web", "web")
	late := instance("id2", "new-web", "web")
	duplicate := instance("id3", "new-web", "db")
	hosts, err := selectByTag(t, replyWith(first), replyWith(first, late), replyWith(first, late, duplicate))
	if got := roster.Names(hosts); err != nil || !slices.Equal(got, []string{"new-web-id2", "web"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
