package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/config/settings"

	"github.com/cloudroster/roster/internal/base/pattern"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func (l *loader) decode() {
	for _, key := range options.Keys() {
		if d := l.config.Options[key]; d != nil {
			if err := options.Check(key, l.String(d)); err != nil {
				l.Fail(d, "%s: %w", key, err)
			}
		}
	}
	for _, name := range l.providers.order {
		l.config.Providers = append(l.config.Providers, l.provider(name))
	}
	for _, name := range l.profiles.order {
		l.config.Profiles = append(l.config.Profiles, l.profile(name))
	}
	for _, name := range l.hosts.order {
		l.config.Hosts = append(l.config.Hosts, l.entry(name))
	}
}

func (l *loader) driver(name string) (providers.Driver, bool) {
	i := slices.IndexFunc(l.drivers, func(d providers.Driver) bool { return d.Name == name })
	if i < 0 {
		return providers.Driver{}, false
	}
	return l.drivers[i], true
}

func driverNames(drivers []providers.Driver) []string {
	var names []string
	for _, d := range drivers {
		names = append(names, d.Name)
	}
	return names
}

// anyDriver names the drivers in a message: "a or b".
func anyDriver(drivers []providers.Driver) string { return strings.Join(driverNames(drivers), " or ") }

// asWritten returns a value's text or, if that came from the environment, the variable's name.
func asWritten(d *tree.Node) string {
	if d.Origin.Env != "" {
		return "!env " + d.Origin.Env
	}
	return d.Text
}

func (l *loader) provider(name string) *roster.Provider {
	s := l.inherit(&l.providers, "provider", name, nil)
	p := &roster.Provider{Name: name, Options: map[string][]string{}, Origin: s.last().Origin}
	p.Driver = l.Choice(s.get("driver"), driverNames(l.drivers)...)
	driver, _ := l.driver(p.Driver)
	own := slices.Clone(ProviderKeys)
	for _, key := range driver.Keys {
		own = append(own, key.Name)
		d := s.get(key.Name)
		for _, value := range yamlfile.OneOrMore(d) {
			l.config.OptionsAsWritten[name] += fmt.Sprintf("%s=%q\n", key.Name, asWritten(value))
		}
		switch {
		case d == nil:
		case key.List:
			p.Options[key.Name] = l.Strings(d)
			if len(p.Options[key.Name]) == 0 {
				l.Fail(d, "%s is an empty list; fill it, or remove it", key.Name)
			}
		case key.Path:
			p.Options[key.Name] = []string{l.Path(d)}
		default:
			p.Options[key.Name] = []string{l.String(d)}
		}
	}
	if s.get("driver") == nil {
		l.Map(s.last())
		l.Fail(s.last(), "provider %s has no driver; add driver: %s", name, anyDriver(l.drivers))
	}
	p.Only = settings.Set(s.get("only"), l.Target)
	p.NameFrom = yamlfile.Each(s.get("name_from"), l.nameFact)
	if slices.Equal(p.NameFrom, []string{"cloud_name", "instance_id"}) {
		p.NameFrom = nil
	}
	p.Layers = l.layers("provider", s, own)
	return p
}

// nameFact reads a fact or a pattern. Neither may use what is known only once the host has a name.
func (l *loader) nameFact(d *tree.Node) string {
	p, err := pattern.FactOrPattern(l.Pattern(d))
	if err != nil {
		l.Fail(d, "name_from: %w", err)
	}
	facts := slices.DeleteFunc(roster.FactNames(), func(f string) bool { return f == "name" || f == "profile" })
	for _, fact := range p.Facts() {
		if !strings.HasPrefix(fact, "tag.") || !roster.IsFact(fact) {
			l.Choice(&tree.Node{Kind: tree.String, Key: d.Key, Text: fact, Origin: d.Origin}, append(facts, "tag."+fact)...)
		}
	}
	return d.Text
}

func (l *loader) profile(name string) *roster.Profile {
	s := l.inherit(&l.profiles, "profile", name, nil)
	p := &roster.Profile{Name: name, Provider: l.String(s.get("provider")), Match: settings.Set(s.get("match"), l.Target)}
	if known := slices.Sorted(maps.Keys(l.providers.parts)); p.Provider != "" && !slices.Contains(known, p.Provider) {
		l.Fail(s.get("provider"), "unknown provider %q; %s", p.Provider, spelling.Suggest(p.Provider, known))
	}
	t := roster.Template{Image: l.String(s.get("image")), Size: l.String(s.get("size")), Location: l.String(s.get("location")), Tags: map[string]string{}}
	for _, part := range s {
		for _, tag := range l.Map(part.Get("tag")) {
			t.Tags[tag.Key] = l.String(tag)
		}
	}
	p.Location = t.Location
	// A profile in config.yaml with no image, size, location or tag is only there to
	// be extended, so it gets no template.
	if stated := t.Image+t.Size+t.Location != "" || len(t.Tags) > 0; p.Match == nil && (stated || l.saltProfiles[name]) {
		p.Template = &t
	}
	// Until 2014 Salt took names such as "Micro Instance".
	// No instance fits one, so it would silently get the provider's login.
	if p.Template != nil && strings.Contains(t.Size, " ") {
		l.warn(s.get("size"), "the size %q is not an instance type, so profile %s applies only to instances that are marked or mapped with it; write the type as roster ls --columns type shows it", t.Size, name)
	}
	p.Layers = l.layers("profile", s, ProfileKeys)
	return p
}

func (l *loader) entry(name string) *roster.Entry {
	s := l.hosts.parts[name]
	e := &roster.Entry{Name: l.Name(s.last()), Address: l.Address(s.get("host")), Profile: l.String(s.get("profile")), Origin: s.last().Origin}
	if host := s.get("host"); host != nil {
		e.Origin = host.Origin
		if tunnel := s.get("tunnel"); tunnel != nil && tunnel.Text != "none" {
			l.Fail(tunnel, "a tunnel leads only to an instance, and %s has its own host; use proxy_command", name)
		}
	}
	e.Layers = l.layers("host", s, EntryKeys)
	return e
}
