package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/paths"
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
			path = l.Path(moved)
		}
		return l.saltFile(path, name+".d/*.conf")
	}
	master := locate("master_config", "master")
	providers := locate("providers_config", "cloud.providers")
	profiles := locate("profiles_config", "cloud.profiles")
	if inline := cloud.Get("providers"); inline != nil {
		if len(l.Map(providers)) > 0 {
			l.Fail(inline, "providers are set both here and in cloud.providers; keep one place")
		}
		providers = inline
	}
	shallow := tree.MergeRule{Overwrite: true}
	l.sdb = tree.Merge(tree.Merge(providers, master, shallow), cloud, shallow)

	l.readSaltMaster(master)
	if len(l.Map(providers)) > 0 {
		// Salt's own default, which OpenSSH does not share.
		l.config.Defaults = slices.Insert(l.config.Defaults, 0, &roster.Layer{
			Name: "salt-cloud", GatewayUser: &roster.Setting[string]{Value: "root", Origin: roster.Origin{File: "built in"}},
		})
	}
	if cloud != nil {
		l.config.Defaults = append(l.config.Defaults, l.layer("cloud", l.saltSection(cloud, nil), nil))
	}
	l.readSaltProfiles(profiles, l.readSaltProviders(providers, cloud.Get("location")))
	return cloud != nil || master != nil || providers != nil || profiles != nil
}

// saltFile reads a main file, which may be missing, with all that it includes.
func (l *loader) saltFile(path, defaultInclude string) *tree.Node {
	var main *tree.Node
	if info, err := os.Stat(path); !os.IsNotExist(err) && (err != nil || !info.IsDir()) {
		main = l.load(path)
	}
	patterns := []string{defaultInclude}
	if d := main.Get("default_include"); d != nil {
		patterns = l.Strings(d)
	}
	return l.withIncludes(main, path, patterns, map[string]bool{path: true})
}

// withIncludes follows Salt: included files merge deeply with one another, and
// then replace whole top-level keys of the file that includes them.
func (l *loader) withIncludes(file *tree.Node, path string, patterns []string, seen map[string]bool) *tree.Node {
	l.Map(file)
	if l.Err != nil {
		return nil
	}
	var included *tree.Node
	for _, pattern := range append(patterns, l.Strings(present(file.Get("include")))...) {
		for _, match := range l.glob(filepath.Dir(path), pattern) {
			if !seen[match] {
				seen[match] = true
				included = tree.Merge(included, l.withIncludes(l.load(match), match, nil, seen), tree.MergeRule{Lists: true})
			}
		}
	}
	return tree.Merge(file, included, tree.MergeRule{Overwrite: true})
}

// glob returns the files that match a pattern, which may have wildcards in its folders too.
func (l *loader) glob(dir, pattern string) []string {
	folder, name := filepath.Split(pattern)
	var files []string
	for _, folder := range matchFolders(dir, folder) {
		files = append(files, l.list(folder, name)...)
	}
	return files
}

// matchFolders returns the folders that match a pattern, which is relative to dir.
func matchFolders(dir, pattern string) []string {
	if !glob.HasWildcard(pattern) {
		return []string{paths.From(dir, pattern+".")}
	}
	parentPattern, name := filepath.Split(strings.TrimRight(pattern, "/"))
	var folders []string
	for _, parent := range matchFolders(dir, parentPattern) {
		names := []string{name}
		if glob.HasWildcard(name) {
			entries, _ := os.ReadDir(parent) // Salt skips a folder that it cannot search
			names = matchingNames(entries, name)
		}
		for _, name := range names {
			folder := filepath.Join(parent, name)
			if info, err := os.Stat(folder); err == nil && info.IsDir() {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// present drops null values, which Salt mostly treats as unset.
func present(d *tree.Node) *tree.Node {
	if d == nil || d.Kind == tree.Null {
		return nil
	}
	return d
}

func (l *loader) readSaltMaster(master *tree.Node) {
	if defaults := master.Get("roster_defaults"); len(l.Map(defaults)) > 0 {
		l.config.Defaults = append(l.config.Defaults, settings.FromRoster(&l.Decoder, "roster_defaults", l.resolve(defaults)))
	}
	for _, d := range l.Map(master.Get("ssh_list_nodegroups")) {
		names := strings.FieldsFunc(strings.Join(l.Strings(d), ","), func(r rune) bool { return r == ',' || r == ' ' })
		if len(names) == 0 {
			l.addGroup(d, "not *")
		} else {
			l.addGroup(d, "L@"+target.Quote(strings.Join(names, ",")))
		}
	}
	root := l.Path(present(master.Get("root_dir")))
	pki := present(master.Get("pki_dir"))
	l.config.saltRoot, l.config.saltPKIDir = root, l.Path(pki)
	if root != "" && pki != nil && !strings.HasPrefix(pki.Text, "~") {
		l.config.saltPKIDir = underRoot(root, pki.Text)
	}
}

// underRoot follows Salt, which puts root_dir before any path that is not beneath it already, even an absolute one.
func underRoot(root, path string) string {
	if rest, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rest) {
		return path
	}
	return filepath.Join(root, path)
}

// readSaltMap reads a map file, which says what profile each named instance was made from.
func (l *loader) readSaltMap(path string, including []string) {
	if slices.Contains(including, path) || l.Err != nil {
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
	l.Err = cmp.Or(err, l.addSize(path))
	for _, pattern := range l.Strings(present(root.Get("include"))) {
		for _, file := range l.glob(filepath.Dir(path), pattern) {
			l.readSaltMap(file, append(including, path))
		}
	}
	for _, d := range l.Map(root) {
		switch {
		case d.Key == "include":
		case l.profiles.parts[d.Key] != nil:
			l.addMapNodes(d)
		case slices.Contains(l.skippedProfiles, d.Key):
			l.warn(d, "the map's profile %q is not one of an %s provider, so it is skipped", d.Key, anyDriver(l.drivers))
		default:
			l.skipUnknown(d, d.Key, l.profiles.order, fmt.Sprintf("the map has the unknown profile %q", d.Key))
		}
	}
}

// addMapNodes takes a name, a map of names to overrides, or a list of either.
func (l *loader) addMapNodes(profile *tree.Node) {
	for _, item := range yamlfile.OneOrMore(present(profile)) {
		nodes := item.Items
		if item.Kind != tree.Map {
			nodes = []*tree.Node{{Key: l.String(item), Origin: item.Origin}}
		}
		for _, node := range nodes {
			entry := l.saltSection(node, nil)
			entry.Items = append(entry.Items, &tree.Node{Key: "profile", Kind: tree.String, Text: profile.Key, Origin: node.Origin})
			// The map's settings go first, so that an entry in config.yaml outranks them.
			l.hosts.addAll([]*tree.Node{entry})
			parts := l.hosts.parts[entry.Key]
			l.hosts.parts[entry.Key] = slices.Insert(parts[:len(parts)-1], 0, entry)
		}
	}
}
