// Package ansible translates the files of Ansible's aws_ec2 and gcp_compute inventory plugins into a config.
//
// It runs no Jinja. An expression is worked out for all hosts at once, as a few outcomes that
// exclude each other: "tags.Env | default('dev')" is the tag where a host has it, and else "dev".
// The conditions of those outcomes become targets, and their values become patterns.
package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/redact"
	"github.com/cloudroster/roster/internal/yamlfile"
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

// A Gap is an entry that is missing from the config.
type Gap struct {
	roster.Origin
	Reason string
	// Entry is how it was written, or "" if it may hold a secret.
	Entry string
}

func (g Gap) String() string { return g.Origin.String() + ": " + g.Reason }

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
	root *roster.Data
	// asked are the options that were looked for. Any other is unknown.
	asked []string
	// scope limits a group to this file's hosts, if there are other files.
	scope condition
	names names
}

// vaulted stands for a value that Ansible's vault has encrypted. As a template, it is refused wherever it is used.
const vaulted = "{{ a value from the vault }}"

var tags = yamlfile.Tags{"!vault": func(d *roster.Data) error { d.Text = vaulted; return nil }}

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

// option returns the first of an option's spellings that has a value, or nil.
func (f *file) option(spellings ...string) (found *roster.Data) {
	f.asked = append(f.asked, spellings...)
	for _, key := range spellings {
		if d := f.root.Get(key); found == nil && d != nil && d.Kind != roster.Null {
			found = d
		}
	}
	return found
}

// isOn reads a boolean option.
func (f *file) isOn(d *roster.Data, byDefault bool) bool {
	var dec yamlfile.Decoder
	on := dec.Bool(d)
	if dec.Err != nil {
		f.gap(d, "%s must be true or false", d.Key)
	}
	if d == nil || dec.Err != nil {
		return byDefault
	}
	return on
}

// refuseIfOn is for options that roster has nothing like.
func (f *file) refuseIfOn(keys ...string) {
	for _, key := range keys {
		if d := f.option(key); f.isOn(d, false) {
			f.gap(d, "roster has nothing like %s", key)
		}
	}
}

// entries returns the items of an option that must be of a kind. Each has a key, for messages.
func (f *file) entries(d *roster.Data, kind roster.Kind) []*roster.Data {
	switch {
	case d == nil || d.Kind == roster.Null:
		return nil
	case d.Kind != kind && kind == roster.Map:
		f.gap(d, "%s must be a map", d.Key)
		return nil
	case kind == roster.List:
		return yamlfile.OneOrMore(d)
	}
	return d.Items
}

// gap records that d is not translated.
func (f *file) gap(d *roster.Data, format string, args ...any) {
	g := Gap{Origin: d.Origin, Reason: escape.Line(fmt.Sprintf(format, args...))}
	if !mayBeSecret(d) {
		g.Entry = d.Key + ": " + d.String()
	}
	f.gaps = append(f.gaps, g)
}

// unknown never repeats the value, since the key may be a secret's, misspelt.
func (f *file) unknown(d *roster.Data, known []string) {
	var dec yamlfile.Decoder
	dec.Unknown(d, known)
	f.gaps = append(f.gaps, Gap{Origin: d.Origin, Reason: escape.Line(errors.Unwrap(dec.Err).Error()) + " (Ansible ignores it too)"})
}

func isSecretName(name string) bool {
	return redact.IsSecretName(name) && !strings.HasSuffix(name, "_file") || name == "service_account_contents"
}

func mayBeSecret(d *roster.Data) bool {
	return isSecretName(d.Key) || redact.Credentials(d.Text) != d.Text || slices.ContainsFunc(d.Items, mayBeSecret)
}

// noteAt is for a note about one entry.
func (f *file) noteAt(d *roster.Data, format string, args ...any) {
	f.note(d.Origin.String() + ": " + fmt.Sprintf(format, args...))
}

// copyOption sets a key of the provider from an option that is text, or a list of it.
func (f *file) copyOption(key string, d *roster.Data) {
	var values []scalar
	for _, item := range yamlfile.OneOrMore(d) {
		v, err := fixedValue(item)
		if err != nil {
			f.gap(d, "%s: %v; without it, roster may list other hosts than the plugin did", d.Key, err)
			return
		}
		values = append(values, v)
	}
	if len(values) > 0 {
		f.keys.put(key, oneOrList(values))
	}
}
