package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/roster"
)

// readSalt reads salt-cloud's files in dir, and reports whether there are any.
func (l *loader) readSalt(dir string) bool {
	cloud := l.saltFile(filepath.Join(dir, "cloud"), "cloud.conf.d/*.conf")
	locate := func(key, name string) *tree.Node {
		path := filepath.Join(dir, name)
		if moved := cloud.Get(key); moved != nil {
			path = l.dec.Path(moved)
		}
		return l.saltFile(path, name+".d/*.conf")
	}
	master := locate("master_config", "master")
	providers := locate("providers_config", "cloud.providers")
	profiles := locate("profiles_config", "cloud.profiles")
	if inline := cloud.Get("providers"); inline != nil {
		if len(l.dec.Map(providers)) > 0 {
			l.dec.Fail(inline, "providers are set both here and in cloud.providers; keep one place")
		}
		providers = inline
	}
	shallow := tree.MergeRule{Overwrite: true}
	l.sdb = tree.Merge(tree.Merge(providers, master, shallow), cloud, shallow)

	l.readSaltMaster(master)
	if len(l.dec.Map(providers)) > 0 {
		// salt-cloud logs in to a bastion as root by default, whereas OpenSSH would use the local user name.
		l.config.Defaults = slices.Insert(l.config.Defaults, 0, &roster.Layer{
			Name:        "salt-cloud",
			GatewayUser: &roster.Setting[string]{Value: "root", Origin: roster.Origin{File: "built in"}},
		})
	}
	if cloud != nil {
		l.config.Defaults = append(l.config.Defaults, l.layer("cloud", l.saltSection(cloud, nil), nil))
	}
	aliases := l.readSaltProviders(providers, cloud.Get("location"))
	l.readSaltProfiles(profiles, aliases)
	return cloud != nil || master != nil || providers != nil || profiles != nil
}

// saltFile reads one of Salt's main files, which may be missing, together with all the files that it includes.
func (l *loader) saltFile(path, defaultInclude string) *tree.Node {
	var main *tree.Node
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if !os.IsNotExist(err) && !isFolder { // loading reports any other error
		main = l.loadSaltYAML(path)
	}
	patterns := []string{defaultInclude}
	if node := main.Get("default_include"); node != nil {
		patterns = l.dec.Strings(node)
	}
	return l.withIncludes(main, path, patterns, map[string]bool{path: true})
}

// withIncludes merges a file with its includes as Salt does: the included files are merged deeply with one another,
// and the result replaces whole top-level keys of the including file.
func (l *loader) withIncludes(file *tree.Node, path string, patterns []string, seen map[string]bool) *tree.Node {
	l.dec.Map(file)
	if l.dec.Err != nil {
		return nil
	}
	var included *tree.Node
	for _, pattern := range append(patterns, l.dec.Strings(nonNull(file.Get("include")))...) {
		for _, match := range l.glob(filepath.Dir(path), pattern) {
			if !seen[match] {
				seen[match] = true
				next := l.withIncludes(l.loadSaltYAML(match), match, nil, seen)
				included = tree.Merge(included, next, tree.MergeRule{Lists: true})
			}
		}
	}
	return tree.Merge(file, included, tree.MergeRule{Overwrite: true})
}

// loadSaltYAML parses one of Salt's files. It returns nil if there has already been an error.
func (l *loader) loadSaltYAML(path string) *tree.Node {
	if l.dec.Err != nil {
		return nil
	}
	node, err := yamlfile.Load(path)
	l.dec.Err = cmp.Or(err, l.noteFile(path))
	return node
}

// nonNull returns node, or nil if its value is null. Salt mostly treats a null value as unset.
func nonNull(node *tree.Node) *tree.Node {
	if node == nil || node.Kind == tree.Null {
		return nil
	}
	return node
}

func (l *loader) readSaltMaster(master *tree.Node) {
	if defaults := master.Get("roster_defaults"); len(l.dec.Map(defaults)) > 0 {
		layer := settings.FromRoster(&l.dec, "roster_defaults", l.resolveSDB(defaults))
		l.config.Defaults = append(l.config.Defaults, layer)
	}
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	for _, node := range l.dec.Map(master.Get("ssh_list_nodegroups")) {
		names := strings.FieldsFunc(strings.Join(l.dec.Strings(node), ","), isSeparator)
		if len(names) == 0 {
			l.addGroup(node, "not *")
		} else {
			l.addGroup(node, "L@"+target.Quote(strings.Join(names, ",")))
		}
	}
	root := l.dec.Path(nonNull(master.Get("root_dir")))
	pki := nonNull(master.Get("pki_dir"))
	l.config.saltRoot = root
	l.config.saltPKIDir = l.dec.Path(pki)
	if root != "" && pki != nil && !strings.HasPrefix(pki.Text, "~") {
		l.config.saltPKIDir = underRoot(root, pki.Text)
	}
}

// underRoot prefixes path with root unless it is already beneath root.
// Salt applies root_dir in this way, even to an absolute path.
func underRoot(root, path string) string {
	if rest, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rest) {
		return path
	}
	return filepath.Join(root, path)
}

// readSaltMap reads a map file, which says what profile each named instance was made from.
func (l *loader) readSaltMap(path string, including []string) {
	if slices.Contains(including, path) || l.dec.Err != nil {
		return
	}
	var root *tree.Node
	text, err := yamlfile.ReadFile(path)
	if err == nil {
		err = yamlfile.CheckRenderer(path, text, "render the map first")
	}
	if err == nil {
		root, err = yamlfile.Parse(path, text, yamlfile.MaxSize)
	}
	l.dec.Err = cmp.Or(err, l.noteFile(path))
	for _, pattern := range l.dec.Strings(nonNull(root.Get("include"))) {
		for _, file := range l.glob(filepath.Dir(path), pattern) {
			l.readSaltMap(file, append(including, path))
		}
	}
	for _, node := range l.dec.Map(root) {
		switch {
		case node.Key == "include":
		case l.profiles.parts[node.Key] != nil:
			l.addMapInstances(node)
		case slices.Contains(l.skippedProfiles, node.Key):
			l.warn(node, "the map's profile %q is not one of an %s provider, so it is skipped",
				node.Key, driverChoices(cloudDrivers(l.drivers)))
		default:
			l.skipUnknown(node, node.Key, l.profiles.order, fmt.Sprintf("the map has the unknown profile %q", node.Key))
		}
	}
}

// addMapInstances adds a host entry for each instance that a map file lists under a profile.
// The profile's value is a name, a map of names to overrides, or a list of either.
func (l *loader) addMapInstances(profile *tree.Node) {
	for _, item := range yamlfile.OneOrMore(nonNull(profile)) {
		instances := item.Items
		if item.Kind != tree.Map {
			instances = []*tree.Node{{Key: l.dec.String(item), Origin: item.Origin}}
		}
		for _, instance := range instances {
			entry := l.saltSection(instance, nil)
			setString(entry, "profile", profile.Key)
			l.hosts.addLowest(entry) // an entry in config.yaml takes precedence over the map
		}
	}
}
