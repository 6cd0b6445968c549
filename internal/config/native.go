package config

import (
	"regexp"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/roster"
)

// The keys that each kind of section accepts, in addition to host settings and the keys of a provider's driver.
var (
	TopKeys = []string{
		"name", "include", "defaults", "providers", "profiles", "hosts", "groups", "keyed_groups", "options",
		"parameter_sources", "files_switch", "facts", "tops", "environments", "jobs", "schedules",
	}
	ProviderKeys   = []string{"driver", "extends", "only", "name_from"}
	ProfileKeys    = []string{"provider", "extends", "match", "image", "size", "location", "tag"}
	EntryKeys      = []string{"host", "profile", "tags"}
	KeyedGroupKeys = []string{"name", "split", "if_empty", "parent", "match"}
)

var isFleetName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString

// addNative adds the sections of one file, which take precedence over the sections of earlier files.
func (l *loader) addNative(root *tree.Node) {
	c := l.config
	for _, key := range options.Keys() {
		if misplaced := root.Get(key); misplaced != nil {
			l.dec.Fail(misplaced, "%s is an option, so write it under options", key)
		}
	}
	l.dec.Keys(root, TopKeys...)
	if name := root.Get("name"); name != nil {
		c.fleetName = l.dec.String(name)
		if !isFleetName(c.fleetName) {
			l.dec.Want(name, "a name of up to 64 letters, digits and ._-")
		}
	}
	if defaults := root.Get("defaults"); defaults != nil {
		c.Defaults = append(c.Defaults, l.layer("defaults", defaults, nil))
	}
	l.providers.addAll(l.dec.Map(root.Get("providers")))
	l.profiles.addAll(l.dec.Map(root.Get("profiles")))
	l.hosts.addAll(l.dec.Map(root.Get("hosts")))
	for _, node := range l.dec.Map(root.Get("groups")) {
		l.addGroup(node, l.dec.Target(node))
	}
	for _, node := range l.dec.List(root.Get("keyed_groups")) {
		c.KeyedGroups = append(c.KeyedGroups, l.keyedGroup(node))
	}
	l.dec.Keys(root.Get("options"), options.Keys()...)
	for _, node := range l.dec.Map(root.Get("options")) {
		c.Options[node.Key] = node
	}
	shallow := tree.MergeRule{Overwrite: true}
	c.ParameterSources = tree.Merge(c.ParameterSources, root.Get("parameter_sources"), shallow)
	c.FilesSwitch = tree.Merge(c.FilesSwitch, root.Get("files_switch"), shallow)
	c.Facts = tree.Merge(c.Facts, root.Get("facts"), shallow)
	c.Tops = tree.Merge(c.Tops, root.Get("tops"), shallow)
	c.Environments = tree.Merge(c.Environments, root.Get("environments"), shallow)
	c.Jobs = tree.Merge(c.Jobs, root.Get("jobs"), shallow)
	c.Schedules = tree.Merge(c.Schedules, root.Get("schedules"), shallow)
}

// layer reads the host settings of a map, which may also hold otherKeys.
func (l *loader) layer(name string, m *tree.Node, otherKeys []string) *roster.Layer {
	return settings.FromConfig(&l.dec, name, m, otherKeys, l.tunnels)
}

func (l *loader) addGroup(node *tree.Node, selector string) {
	if target.IsRunGroup(node.Key) {
		l.dec.Fail(node, "@%s is built in; give the group another name", node.Key)
	}
	g := roster.Group{Name: node.Key, Target: roster.Setting[string]{Value: selector, Origin: node.Origin}}
	if at, defined := l.groupIndex[g.Name]; defined { // a later file replaces it
		l.config.Groups[at] = g
		return
	}
	l.groupIndex[g.Name] = len(l.config.Groups)
	l.config.Groups = append(l.config.Groups, g)
}

// keyedGroup reads one entry of keyed_groups, which is either a map or only the pattern for the group's name.
func (l *loader) keyedGroup(node *tree.Node) roster.KeyedGroup {
	if node.Kind != tree.Map {
		return roster.KeyedGroup{Name: l.dec.String(node), Origin: node.Origin}
	}
	if node.Get("name") == nil {
		l.dec.Fail(node, "a keyed group needs a name, such as role_{tag.Role}; put one that starts with { in quotes")
	}
	l.dec.Keys(node, KeyedGroupKeys...)
	return roster.KeyedGroup{
		Name:    l.dec.Pattern(node.Get("name")),
		IfEmpty: l.dec.Pattern(node.Get("if_empty")),
		Parent:  l.dec.Pattern(node.Get("parent")),
		Split:   l.dec.String(node.Get("split")),
		Match:   settings.Set(node.Get("match"), l.dec.Target),
		Origin:  node.Origin,
	}
}
