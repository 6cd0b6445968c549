// Package ansible translates the files of Ansible's aws_ec2 and gcp_compute inventory plugins into a config.
//
// It runs no Jinja. An expression is worked out for all hosts at once, as a few outcomes that
// exclude each other: "tags.Env | default('dev')" is the tag where a host has it, and else "dev".
// The conditions of those outcomes become targets, and their values become patterns.
package ansible

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// An Import is a config, and what its reader should know about it. The config's comments say the same.
type Import struct {
	Config []byte
	// Notes say where roster differs from the plugin on purpose.
	Notes []string
	// Gaps are what could not be translated.
	Gaps []Gap
}

// Translate reads inventory files. An error means that a file is not one at all.
func Translate(paths ...string) (Import, error) {
	c := &config{providers: newSection(), profiles: newSection(), groups: newSection()}
	for _, path := range paths {
		if err := c.addFile(path, len(paths) > 1); err != nil {
			return Import{}, err
		}
	}
	c.note("instances that share a name are all kept, as NAME-INSTANCEID, where the plugin merges them")
	c.note("in a name, whatever is not a letter, a digit or one of . _ - becomes -; a host named like a group gets its id added")
	c.note("the plugin's other variables, such as the tags, are under the variable cloud, by roster's names")
	if len(paths) > 1 {
		c.note("an instance that two files select is listed once, as the first has it")
	}
	text, err := c.marshal()
	return Import{text, c.notes, c.gaps}, err
}

// A plugin is what differs between the two.
type plugin struct {
	driver, shortName string
	// variables are what its expressions can name.
	variables variables
	// translate reads its own options.
	translate func(*file)
}

func pluginNamed(name string) (plugin, bool) {
	switch name {
	case "aws_ec2", "amazon.aws.aws_ec2":
		return plugin{"ec2", "aws", ec2Variables, (*file).translateEC2}, true
	case "gcp_compute", "google.cloud.gcp_compute":
		return plugin{"gce", "gcp", gceVariables, (*file).translateGCE}, true
	}
	return plugin{}, false
}

// A file is one inventory file on its way to being a provider.
type file struct {
	*config
	*provider
	plugin
	root *tree.Node
	// asked are the options that were looked for. Any other is unknown.
	asked []string
	// scope limits a group to this file's hosts, if there are other files.
	scope condition
	names names
}

// vaulted stands for a value that Ansible's vault has encrypted. As a template, it is refused wherever it is used.
const vaulted = "{{ a value from the vault }}"

var tags = yamlfile.Tags{"!vault": func(d *tree.Node) error { d.Text = vaulted; return nil }}

func (c *config) addFile(path string, oneOfSeveral bool) error {
	root, err := yamlfile.LoadTagged(path, tags)
	if err != nil {
		return err
	}
	if root.Get("plugin") == nil {
		return fmt.Errorf("%s has no plugin key; import takes the files of aws_ec2 and gcp_compute", path)
	}
	p, known := pluginNamed(root.Get("plugin").Text)
	if !known {
		return root.Get("plugin").Origin.Errorf("the plugin is neither aws_ec2 nor gcp_compute")
	}
	f := &file{config: c, provider: c.addProvider(providerName(path, p)), plugin: p, root: root, scope: always, names: names{variables: p.variables}}
	if oneOfSeveral {
		f.scope = f.ownHosts()
	}
	f.set("driver", p.driver)
	p.translate(f)
	f.translateCommon()
	for _, d := range root.Items {
		if !slices.Contains(f.asked, d.Key) {
			f.unknown(d, f.asked)
		}
	}
	return nil
}

var fileEnding = regexp.MustCompile(`[._-]*(aws_ec2|gcp_compute|gcp)?(\.ya?ml)?$`)

func providerName(path string, p plugin) string {
	return cmp.Or(roster.KeyedName(fileEnding.ReplaceAllString(filepath.Base(path), "")), p.shortName)
}

func (f *file) ownHosts() condition { return is("provider", f.name) }

// translateCommon reads the options that both plugins have.
func (f *file) translateCommon() {
	f.option("plugin", "cache_plugin", "cache_timeout", "cache_connection", "cache_prefix")
	if d := f.option("cache"); f.isOn(d, false) {
		f.noteAt(d, "roster has no cache; roster sync keeps a file current")
	}
	if d := f.option("strict"); f.isOn(d, false) && f.driver == "ec2" {
		f.noteAt(d, "a host that lacks a tag is left out of what needs that tag, as if strict were false")
	}
	f.refuseIfOn("use_extra_vars", "use_contrib_script_compatible_sanitization")
	f.compose()
	f.conditionalGroups()
	f.keyedGroups()
}
