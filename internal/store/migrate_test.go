package store

import (
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestOldKeysGoByTheID(t *testing.T) {
	var old oldKeys[string]
	for _, key := range []string{"web-i-1", "before-i-1", "web-i-11", "i-1-i-2", "nas"} {
		old.add(key, key)
	}
	for want, h := range map[string]*roster.Host{
		"web-i-1 before-i-1": {Name: "renamed", Instance: &providers.Instance{ID: "i-1"}},
		"":                   {Name: "nas", Instance: &providers.Instance{ID: "i-3"}},
		"nas":                {Name: "nas"},
	} {
		if got := old.of(h); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v: got %q", h.Identity(), got)
		}
	}
}
