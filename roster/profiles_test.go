package roster_test

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestOwnProfile(t *testing.T) {
	config := roster.Config{
		Profiles: []*roster.Profile{
			{Name: "small", Template: &roster.Template{Image: "debian", Size: "small"}},
			{Name: "eu-db", Template: &roster.Template{Location: "eu", Tags: tags{"Role": "db"}}},
			{Name: "tagged"},
			{Name: "pinned"},
			{Name: "foreign", Provider: "other"},
		},
		Hosts: []*roster.Entry{{Name: "has-entry", Profile: "pinned"}},
	}
	for _, c := range []struct {
		in   providers.Instance
		want string
	}{
		{providers.Instance{Name: "fits", Image: "debian", Type: "small"}, "small"},
		{providers.Instance{Name: "unknown-image", Type: "small"}, "small"},
		{providers.Instance{Name: "other-image", Image: "ubuntu", Type: "small"}, ""},
		{providers.Instance{Name: "in-region", Region: "eu", Tags: tags{"Role": "db"}}, "eu-db"},
		{providers.Instance{Name: "other-region", Region: "us", Tags: tags{"Role": "db"}}, ""},
		{providers.Instance{Name: "has-tag", Type: "small", Profile: "tagged"}, "tagged"},
		{providers.Instance{Name: "has-entry", Type: "small", Profile: "tagged"}, "pinned"},
		{providers.Instance{Name: "other-provider", Profile: "foreign"}, ""},
	} {
		c.in.ID = "i-1"
		h := selectOne(t, resolve(t, config, c.in), "*")
		if got := strings.Join(h.Profiles, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.in.Name, got, c.want)
		}
	}
}

func TestSeveralTemplatesFit(t *testing.T) {
	port := &roster.Layer{Port: setting(2222)}
	for _, c := range []struct {
		name          string
		first, second *roster.Layer
		overrides     []*roster.Layer
		wantProfile   string
		wantWarning   bool
		wantCause     roster.Cause
	}{
		{name: "same settings", first: userLayer("a"), second: userLayer("a"), wantProfile: "first"},
		{name: "different users", first: userLayer("a"), second: userLayer("b"), wantWarning: true},
		{
			name:        "different passwords",
			first:       &roster.Layer{Password: setting[roster.Secret]("a")},
			second:      &roster.Layer{Password: setting[roster.Secret]("b")},
			wantWarning: true,
		},
		{name: "one sets a port", first: userLayer("a"), second: port, wantCause: roster.AmbiguousProfile},
		{name: "a flag sets the port", first: userLayer("a"), second: port, overrides: layers(port), wantWarning: true},
		{
			name:      "one sets vars",
			first:     userLayer("a"),
			second:    &roster.Layer{Vars: parseYAML(t, "a: 1")},
			wantCause: roster.AmbiguousProfile,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			small := &roster.Template{Size: "small"}
			config := roster.Config{Overrides: c.overrides, Profiles: []*roster.Profile{
				{Name: "first", Template: small, Layers: layers(c.first)},
				{Name: "second", Template: small, Layers: layers(c.second)},
			}}
			h := selectOne(t, resolve(t, config, providers.Instance{ID: "i-1", Type: "small"}), "*")
			if got := strings.Join(h.Profiles, " "); got != c.wantProfile {
				t.Errorf("got the profile %q, want %q", got, c.wantProfile)
			}
			hasWarning := strings.HasPrefix(h.Warning, "profiles first, second all fit")
			if hasWarning != c.wantWarning {
				t.Errorf("got the warning %q", h.Warning)
			}
			if h.Cause != c.wantCause {
				t.Errorf("got the cause %d, want %d", h.Cause, c.wantCause)
			}
		})
	}
}

func TestInstanceThatTwoProvidersList(t *testing.T) {
	config := roster.Config{
		Providers: []*roster.Provider{{Name: "first", Only: setting("not db")}, {Name: "second"}},
		Profiles:  []*roster.Profile{{Name: "of-second", Provider: "second"}},
	}
	fleet := []providers.Instance{
		{ID: "i-1", Name: "web"},
		{ID: "i-2", Name: "db"},
		{ID: "i-3", Name: "cache", Profile: "of-second"},
	}
	inventory, err := config.Resolve([]roster.Listing{listing("second", fleet...), listing("first", fleet...)})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"web": "first", "db": "second", "cache": "second"} {
		if h := selectOne(t, inventory, name); h.Name != name || h.Source.Provider != want {
			t.Errorf("got %s from %s, want %s from %s", h.Name, h.Source.Provider, name, want)
		}
	}
}
