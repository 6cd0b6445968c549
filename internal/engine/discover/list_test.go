package discover

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// A globalProvider has no regions, and answers each query with its function.
type globalProvider func(providers.Query) ([]providers.Instance, error)

func (p globalProvider) List(_ context.Context, q providers.Query) ([]providers.Instance, error) {
	return p(q)
}

func TestMergeInstances(t *testing.T) {
	type instances = []providers.Instance
	a := providers.Instance{ID: "a"}
	b := providers.Instance{ID: "b"}
	renamedA := providers.Instance{ID: "a", Name: "new"}
	aInOtherZone := providers.Instance{ID: "a", Zone: "other"}
	tests := []struct {
		name                 string
		earlier, later, want instances
	}{
		{"nothing earlier", nil, instances{a}, instances{a}},
		{"nothing later", instances{a}, nil, instances{a}},
		{"the later version wins", instances{a, b}, instances{renamedA}, instances{b, renamedA}},
		{"one id in two zones", instances{a}, instances{aInOtherZone}, instances{a, aInOtherZone}},
	}
	for _, test := range tests {
		if got := mergeInstances(test.earlier, test.later); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}

func TestRelistAsksByIDOrElseByName(t *testing.T) {
	instances := []*providers.Instance{{Driver: "d", ID: "1", Name: "web (old).1"}, {Driver: "d", ID: "2"}}
	tests := []struct {
		filtersByID bool
		want        providers.Query
	}{
		{true, providers.Query{Region: "a", Facts: map[string][]string{"instance_id": {"1", "2"}}}},
		{false, providers.Query{Region: "a", Names: []string{"web*old*.1", "*"}}},
	}
	for _, test := range tests {
		var got providers.Query
		clouds := openClouds(t, globalProvider(func(q providers.Query) ([]providers.Instance, error) {
			got = q
			return []providers.Instance{{ID: "1"}}, nil
		}))
		clouds.Drivers[0].Filters = func(string) bool { return test.filtersByID }
		found, err := clouds.Relist(t.Context(), regionA, instances)
		if err != nil || len(found) != 1 || !reflect.DeepEqual(got, test.want) {
			t.Errorf("the query %+v gave %v and %v, want the query %+v", got, found, err, test.want)
		}
	}
}

func TestAPartialListingIsKeptOnlyIfAllowed(t *testing.T) {
	partial := &providers.PartialError{
		Instances: []providers.Instance{{ID: "1"}},
		Regions:   map[string]error{"a": errors.New("outage")},
	}
	tests := []struct {
		allowPartial bool
		wantListings int
		wantFailed   roster.Source
	}{
		{allowPartial: true, wantListings: 1, wantFailed: regionA},
		{allowPartial: false, wantListings: 0, wantFailed: roster.Source{Provider: "p", Account: "acme"}},
	}
	for _, test := range tests {
		clouds := openClouds(t, globalProvider(func(providers.Query) ([]providers.Instance, error) {
			return nil, partial
		}))
		clouds.AllowPartial = test.allowPartial
		// Both queries fail, but the failure is reported once.
		listings, failures := clouds.List(t.Context(), providers.Query{}, providers.Query{})
		if len(listings) != test.wantListings || len(failures) != 1 || failures[0].Source != test.wantFailed {
			t.Errorf("with AllowPartial %t: got %v and %v", test.allowPartial, listings, failures)
		}
	}
}
