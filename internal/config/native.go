package config

import (
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/roster"
)

// The keys of each kind of section, beside its host settings and those of a provider's driver.
var (
	TopKeys = []string{
		"include", "defaults", "providers", "profiles", "hosts", "groups", "keyed_groups", "options",
		"parameter_sources", "files_switch", "facts", "tops", "environments", "schedules",
	}
	ProviderKeys   = []string{"driver", "extends", "only", "name_from"}
	ProfileKeys    = []string{"provider", "extends", "match", "image", "size", "location", "tag"}
	EntryKeys      = []string{"host", "profile"}
	KeyedGroupKeys = []string{"name", "split", "if_empty", "parent", "match"}
)

// addNative lays the sections of one file on top of those so far.
func (l *loader) addNative(root *tree.Node) {
	c := l.config
	l.Keys(root, TopKeys...)
	if defaults := root.Get("defaults"); defaults != nil {
		c.Defaults = append(c.Defaults, l.layer("defaults", defaults, nil))
	}
	l.providers.addAll(l.Map(root.Get("providers")))
	l.profiles.addAll(l.Map(root.Get("profiles")))
	l.hosts.addAll(l.Map(root.Get("hosts")))
	for _, d := range l.Map(root.Get("groups")) {
		l.addGroup(d, l.Target(d))
	}
	for _, d := range l.List(root.Get("keyed_groups")) {
		c.KeyedGroups = append(c.KeyedGroups, l.keyedGroup(d))
	}
	l.Keys(root.Get("options"), options.Keys()...)
	for _, d := range l.Map(root.Get("options")) {
		c.Options[d.Key] = d
	}
	for key, section := range map[string]**tree.Node{
		"parameter_sources": &c.ParameterSources, "files_switch": &c.FilesSwitch,
		"facts": &c.Facts, "tops": &c.Tops, "environments": &c.Environments, "schedules": &c.Schedules,
	} {
		*section = tree.Merge(*section, root.Get(key), tree.MergeRule{Overwrite: true})
	}
}

// layer reads the host settings of a map, which may also hold otherKeys.
func (l *loader) layer(name string, m *tree.Node, otherKeys []string) *roster.Layer {
	return settings.FromConfig(&l.Decoder, name, m, otherKeys, l.tunnels)
}

func (l *loader) addGroup(d *tree.Node, selector string) {
	if target.IsRunGroup(d.Key) {
		l.Fail(d, "@%s is built in; give the group another name", d.Key)
	}
	g := roster.Group{Name: d.Key, Target: roster.Setting[string]{Value: selector, Origin: d.Origin}}
	if at, defined := l.groupAt[g.Name]; defined { // a later file replaces it
		l.config.Groups[at] = g
		return
	}
	l.groupAt[g.Name] = len(l.config.Groups)
	l.config.Groups = append(l.config.Groups, g)
}

// keyedGroup reads a map, or just the pattern of the name.
func (l *loader) keyedGroup(d *tree.Node) roster.KeyedGroup {
	if d.Kind != tree.Map {
		return roster.KeyedGroup{Name: l.String(d), Origin: d.Origin}
	}
	if d.Get("name") == nil {
		l.Fail(d, "a keyed group needs a name, such as role_{tag.Role}; put one that starts with { in quotes")
	}
	l.Keys(d, KeyedGroupKeys...)
	return roster.KeyedGroup{
		Name: l.Pattern(d.Get("name")), IfEmpty: l.Pattern(d.Get("if_empty")), Parent: l.Pattern(d.Get("parent")),
		Split: l.String(d.Get("split")), Match: settings.Set(d.Get("match"), l.Target), Origin: d.Origin,
	}
}
