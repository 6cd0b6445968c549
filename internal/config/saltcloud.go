package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/providers"
)

// saltReserved are top-level keys that name no provider or profile.
var saltReserved = []string{"conf_file", "include", "default_include", "user"}

// saltAliases maps "alias" and "alias:driver" to a provider's name, or to "" for one of another driver.
type saltAliases map[string]string

// ours returns the aliases of the providers whose driver roster has.
func (a saltAliases) ours() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(alias string) bool { return a[alias] == "" })
}

// A saltProvider is one entry of an alias.
type saltProvider struct {
	*tree.Node
	alias, name, driver string
}

func (l *loader) readSaltProviders(file, globalLocation *tree.Node) saltAliases {
	aliases := saltAliases{}
	entries := l.saltProviderEntries(file)
	for _, p := range entries {
		name := p.name
		if _, ours := l.driver(p.driver); !ours {
			name = ""
		}
		aliases[p.alias+":"+p.driver] = name
		if _, taken := aliases[p.alias]; !taken {
			aliases[p.alias] = name
		}
	}
	for _, p := range entries {
		driver, ours := l.driver(p.driver)
		if !ours {
			l.skipProvider(p)
			continue
		}
		keys := []string{"only", "name_from"}
		for _, key := range driver.Keys {
			keys = append(keys, key.Name)
		}
		part := l.saltSection(yamlfile.Rekey(p.Node, p.name), keys)
		set(part, "driver", p.driver)
		extends := present(p.Get("extends"))
		if extends != nil {
			part.Items = append(part.Items, retext(extends, cmp.Or(aliases[extends.Text], extends.Text)))
		}
		if global := present(globalLocation); global != nil && slices.Contains(keys, "location") && part.Get("regions") == nil {
			l.addGlobalLocation(part, l.resolve(global))
		}
		if extends == nil && part.Get("regions") == nil {
			addSaltDefaults(part, driver)
		}
		l.providers.addAll([]*tree.Node{part})
	}
	return aliases
}

// skipProvider warns of a provider for another cloud, and refuses one whose driver is a typo of roster's own.
func (l *loader) skipProvider(p saltProvider) {
	for _, driver := range l.drivers {
		if _, distance := spelling.Nearest(strings.ToLower(p.driver), []string{driver.Name}); distance <= 1 {
			l.Fail(p.Node, "provider %s has the unknown driver %q; did you mean %q?", p.alias, p.driver, driver.Name)
			return
		}
	}
	if p.driver != "env" {
		l.warn(p.Node, "provider %s is skipped: roster has no driver %q", p.alias, p.driver)
	}
}

// skipUnknown warns that d refers to a name that does not exist. If that looks like a typo of one of names,
// it is an error instead, because some hosts would silently lose their settings.
func (l *loader) skipUnknown(d *tree.Node, name string, names []string, problem string) {
	if best, _ := spelling.Nearest(name, names); spelling.IsTypo(name, best) {
		l.Fail(d, "%s; did you mean %q?", problem, best)
		return
	}
	l.warn(d, "%s, so it is skipped", problem)
}

// addSaltDefaults fills in what salt-cloud would assume, whatever the cloud's SDK finds in the environment.
func addSaltDefaults(part *tree.Node, driver providers.Driver) {
	for _, key := range driver.Keys {
		if key.SaltDefault != "" && part.Get(key.Name) == nil {
			set(part, key.Name, key.SaltDefault)
		}
	}
}

// addGlobalLocation lists the region of the main cloud file too, because
// salt-cloud creates instances there in preference to the provider's own.
func (l *loader) addGlobalLocation(part, global *tree.Node) {
	regions := &tree.Node{Key: "regions", Kind: tree.List, Items: []*tree.Node{global}, Origin: global.Origin}
	if own := part.Get("location"); own != nil {
		regions.Items = append(regions.Items, own)
	}
	part.Items = append(part.Items, regions)
}

func (l *loader) saltProviderEntries(file *tree.Node) []saltProvider {
	var entries []saltProvider
	for _, alias := range l.Map(file) {
		if slices.Contains(saltReserved, alias.Key) {
			continue
		}
		list := yamlfile.OneOrMore(present(alias))
		for _, d := range list {
			l.Map(d)
			p := saltProvider{Node: d, alias: alias.Key, name: alias.Key, driver: l.saltDriver(file, d, 0)}
			if len(list) > 1 {
				p.name += ":" + p.driver
			}
			if slices.ContainsFunc(entries, func(q saltProvider) bool { return q.name == p.name }) {
				l.Fail(d, "provider %s has two entries for the driver %q; give each its own alias", p.alias, p.driver)
			}
			entries = append(entries, p)
		}
	}
	return entries
}

// saltDriver reads "driver", its old spelling "provider", or the driver of what the entry extends.
func (l *loader) saltDriver(file, entry *tree.Node, depth int) string {
	if d := cmp.Or(present(entry.Get("driver")), present(entry.Get("provider"))); d != nil {
		return l.String(d)
	}
	extends := present(entry.Get("extends"))
	if extends == nil {
		l.Fail(entry, "provider %s has no driver; add driver: %s", entry.Key, anyDriver(l.drivers))
		return ""
	}
	alias, driver, named := strings.Cut(l.String(extends), ":")
	if named {
		return driver
	}
	if parents := yamlfile.OneOrMore(file.Get(alias)); len(parents) > 0 && depth < len(file.Items) {
		return l.saltDriver(file, parents[0], depth+1)
	}
	l.Fail(extends, "extends names no provider that has a driver; write it as alias:driver")
	return ""
}

func (l *loader) readSaltProfiles(file *tree.Node, aliases saltAliases) {
	var all sections
	all.addAll(slices.DeleteFunc(slices.Clone(l.Map(file)), func(d *tree.Node) bool { return slices.Contains(saltReserved, d.Key) }))
	l.saltProfiles = map[string]bool{}
	for _, name := range all.order {
		inherited := l.inherit(&all, "profile", name, nil)
		provider := present(inherited.get("provider"))
		if provider == nil {
			continue // a base for others
		}
		ours, known := aliases[l.String(provider)]
		if !known {
			problem := fmt.Sprintf("profile %s has the unknown provider %q", name, provider.Text)
			l.skipUnknown(provider, provider.Text, aliases.ours(), problem)
		}
		if ours == "" {
			l.skippedProfiles = append(l.skippedProfiles, name)
			continue
		}
		// Inheritance is settled here, because a parent may belong to a provider that is skipped.
		for _, d := range inherited {
			part := l.saltSection(yamlfile.Rekey(d, name), []string{"match", "image", "size", "location", "tag"})
			set(part, "provider", ours)
			l.profiles.addAll([]*tree.Node{part})
		}
		l.saltProfiles[name] = true
	}
}

// saltSection keeps the host settings of a map and the given keys. The rest is for creating machines.
func (l *loader) saltSection(m *tree.Node, keys []string) *tree.Node {
	section := &tree.Node{Kind: tree.Map, Key: m.Key, Origin: m.Origin}
	for _, d := range l.Map(m) {
		switch {
		case d.Kind == tree.Null:
		case slices.Contains(keys, d.Key), slices.Contains(settings.Keys(), d.Key):
			section.Items = append(section.Items, l.resolve(d))
		case d.Key == "ssh_gateway_password", d.Key == "ssh_gateway_command":
			l.warn(d, "%s is ignored; roster logs in to a gateway with a key, and forwards through it", d.Key)
		default:
			// Any short key is within an edit or two of some setting, so only longer ones are taken for typos.
			best, distance := spelling.Nearest(d.Key, slices.Concat(keys, settings.Keys()))
			if len(best) >= 8 && distance <= 1+len(best)/11 {
				l.Fail(d, "unknown key %q; did you mean %q?", d.Key, best)
			}
		}
	}
	return section
}

// resolve returns d with each sdb://PROFILE/KEY in it replaced from the environment.
func (l *loader) resolve(d *tree.Node) *tree.Node {
	resolved := *d
	resolved.Items = nil
	for _, item := range d.Items {
		item = l.resolve(item)
		resolved.Items = append(resolved.Items, item)
		if d.Kind == tree.List { // a list is shown whole, or hidden whole
			resolved.Origin.Env = cmp.Or(resolved.Origin.Env, item.Origin.Env)
		}
	}
	reference, ok := strings.CutPrefix(d.Text, "sdb://")
	if !ok {
		return &resolved
	}
	profile, variable, _ := strings.Cut(reference, "/")
	driver := l.sdb.Get(profile, "driver")
	// Salt's manual calls the profile osenv, and it is often defined in a minion's file, which is not read.
	if driver == nil && profile != "osenv" || driver != nil && driver.Text != "env" {
		l.Fail(d, "%s cannot be resolved: the sdb profile %q is missing, or its driver is not env", d.Text, profile)
	}
	resolved.Text = os.Getenv(variable)
	if resolved.Text == "" {
		l.Fail(d, "%s cannot be resolved: set %s in the environment", d.Text, variable)
	} else {
		l.env.Note(&resolved, variable)
	}
	return &resolved
}

func set(m *tree.Node, key, value string) {
	m.Items = append(m.Items, &tree.Node{Key: key, Kind: tree.String, Text: value, Origin: m.Origin})
}

func retext(d *tree.Node, text string) *tree.Node {
	c := *d
	c.Text = text
	return &c
}
