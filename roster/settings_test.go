package roster_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestLayerPrecedence(t *testing.T) {
	web := providers.Instance{ID: "i-1", Name: "web", Profile: "own", Login: providers.Login{User: "cloud"}}
	provider := &roster.Provider{Name: "p"}
	own := &roster.Profile{Name: "own"}
	matching := &roster.Profile{Name: "matching", Match: setting("web")}
	byName := &roster.Entry{Name: "web"}
	byID := &roster.Entry{Name: "i-1"}
	config := roster.Config{
		IDShapes:  ec2Shapes,
		Providers: []*roster.Provider{provider},
		Profiles:  []*roster.Profile{matching, own},
		Hosts:     []*roster.Entry{byID, byName},
	}
	if got := selectOne(t, resolve(t, config, web), "web").User(); got != "cloud" {
		t.Errorf("with no setting, got the user %q", got)
	}
	// Each step sets the user in one more section, which must override all the earlier ones.
	for _, step := range []struct {
		user    string
		section *[]*roster.Layer
	}{
		{"defaults", &config.Defaults},
		{"provider", &provider.Layers},
		{"own-profile", &own.Layers},
		{"matching-profile", &matching.Layers},
		{"entry-by-name", &byName.Layers},
		{"entry-by-id", &byID.Layers},
		{"flag", &config.Overrides},
	} {
		*step.section = layers(userLayer(step.user))
		if got := selectOne(t, resolve(t, config, web), "web").User(); got != step.user {
			t.Errorf("got the user %q, want %q", got, step.user)
		}
	}
}

func TestRosterFileEntryPrecedence(t *testing.T) {
	config := roster.Config{
		Defaults: layers(&roster.Layer{Port: setting(2200)}),
		Hosts: []*roster.Entry{
			{Name: "web", Layers: layers(userLayer("configured"))},
			{Name: "db:primary", Layers: layers(userLayer("configured"))},
			{Name: "build-box", Layers: layers(userLayer("configured"))},
		},
	}
	fallbacks := layers(userLayer("fallback"), &roster.Layer{Port: setting(1)})
	for _, c := range []struct {
		entry roster.Entry
		want  string
	}{
		{entry: roster.Entry{Name: "db", Fallbacks: fallbacks}, want: "fallback:2200"},
		{entry: roster.Entry{Name: "web", Fallbacks: fallbacks}, want: "configured:2200"},
		{entry: roster.Entry{Name: "db:primary", Fallbacks: fallbacks}, want: "configured:2200"},
		{entry: roster.Entry{Name: "build box", Fallbacks: fallbacks}, want: "fallback:2200"},
		{entry: roster.Entry{Name: "web", Layers: layers(userLayer("file"))}, want: "file:2200"},
		{entry: roster.Entry{Name: "web", Complete: true}, want: ":0"},
	} {
		c.entry.Address = "192.0.2.1"
		inventory, err := config.ResolveEntries([]*roster.Entry{&c.entry})
		if err != nil {
			t.Fatal(err)
		}
		h := selectOne(t, inventory, "*")
		if got := fmt.Sprintf("%s:%d", h.User(), h.Port); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestSecretsAreNeverPrinted(t *testing.T) {
	h := &roster.Host{Password: "hunter2"}
	encoded, _ := json.Marshal(h)
	shown := fmt.Sprintf("%v %+v %#v %s %q %s", h, h, h, h.Password, h.Password, encoded)
	if strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}
