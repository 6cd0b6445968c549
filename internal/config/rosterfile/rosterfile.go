// Package rosterfile reads hosts from a salt-ssh flat roster, or from the JSON that roster writes.
//
// It describes those files by itself and shares no type with the code that
// writes them, because it must go on reading what every release wrote.
package rosterfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/settings"
	"github.com/cloudroster/roster/roster"
)

// signature is near the top of every file but JSON that roster writes.
// It is the first line of those that roster cannot read.
const signature = "# Written by roster."

var writeOnly = []string{signature + "\nall:\n", signature + "\n# Include this file"}

// Read reads a roster. Name is the file's path: it appears in errors, and
// relative paths start at it. SaltKey is the private key for hand-written entries
// that name none. Warn, which may be nil, is told what was skipped.
func Read(r io.Reader, name, saltKey string, warn func(message string)) ([]*roster.Entry, error) {
	content, err := yamlfile.ReadText(name, r, yamlfile.MaxRosterSize)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(writeOnly, func(header string) bool { return bytes.HasPrefix(content, []byte(header)) }) {
		return nil, fmt.Errorf("%s is in a format that roster only writes; generate it as salt or json", name)
	}
	if entries, ours, err := readJSON(name, content); ours {
		return entries, err
	}
	if err := yamlfile.CheckRenderer(name, content, "render the file, and pipe it to --roster-file -"); err != nil {
		return nil, err
	}
	builtIn := roster.Origin{File: "built in"}
	fallback := &roster.Layer{Name: "salt-ssh", Users: &roster.Setting[[]string]{Value: []string{"root"}, Origin: builtIn}}
	if saltKey != "" {
		fallback.PrivateKey = &roster.Setting[string]{Value: saltKey, Origin: builtIn}
	}
	reader := flatReader{
		warn:      warn,
		generated: bytes.Contains(content[:min(len(content), 200)], []byte(signature)),
		fallbacks: []*roster.Layer{fallback},
	}
	entries, err := yamlfile.Entries(name, content, yamlfile.MaxRosterSize, reader.entry)
	if err := cmp.Or(err, reader.Err); err != nil {
		return nil, err
	}
	if len(entries) == 0 && !bytes.Contains(content, []byte("{}")) {
		return nil, fmt.Errorf("%s is empty; if a failed 'roster gen >' left it so, generate it again", name)
	}
	return slices.DeleteFunc(entries, func(e *roster.Entry) bool { return e == nil }), nil
}

type flatReader struct {
	yamlfile.Decoder
	warn      func(string)
	generated bool
	fallbacks []*roster.Layer
}

func (r *flatReader) notice(at *tree.Node, format string, args ...any) {
	if r.warn != nil {
		r.warn(at.Origin.Errorf(format, args...).Error())
	}
}

var loginKeys = []string{"host", "user", "port", "passwd", "priv", "ssh_options", "sudo_user", "minion_opts"}

// nearMiss returns the login key that differs from key by one letter or by their order, or "".
func nearMiss(key string) string {
	if best, distance := spelling.Nearest(key, loginKeys); distance <= 1 || key == "password" {
		return best
	}
	return ""
}

// isAnsibleGroup reports whether an entry has the shape of a group in an Ansible YAML inventory.
func isAnsibleGroup(d *tree.Node) bool {
	if d.Kind != tree.Map || d.Get("host") != nil {
		return false
	}
	hosts := d.Get("hosts")
	// A single value under "hosts" is more likely a typo of "host".
	return d.Key == "all" || d.Get("children") != nil || d.Get("vars") != nil || hosts != nil && hosts.Kind != tree.String
}

func (r *flatReader) entry(d *tree.Node) *roster.Entry {
	switch {
	case d.Key == "roster_defaults":
		r.notice(d, "roster_defaults is skipped; it belongs in Salt's master config, and salt-ssh would take it for a host")
		return nil
	case d.Kind == tree.Null || d.Kind == tree.Map && len(d.Items) == 0:
		r.notice(d, "%s is skipped: its entry is empty", d.Key)
		return nil
	case d.Kind != tree.Map && slices.Contains(loginKeys, d.Key):
		r.Fail(d, "%s belongs inside a host's entry; indent it", d.Key)
		return nil
	case isAnsibleGroup(d):
		r.Fail(d, "%s is a group, so this is an Ansible inventory, and not a roster", d.Key)
		return nil
	case d.Kind == tree.Map && d.Get("host") == nil && slices.Contains([]string{"defaults", "providers", "profiles", "hosts"}, d.Key):
		r.Fail(d, "%s has no host, so this looks like a config, and not a roster", d.Key)
		return nil
	case d.Kind != tree.Map:
		host := *d
		host.Key = "host"
		d = &tree.Node{Kind: tree.Map, Key: d.Key, Origin: d.Origin, Items: []*tree.Node{&host}}
	}
	for _, item := range d.Items {
		// Salt ignores unknown keys, so a mistyped host would silently become the entry's name.
		if slices.Contains(loginKeys, item.Key) {
			continue
		}
		if meant := nearMiss(item.Key); meant != "" {
			r.Fail(item, "%q means nothing to salt-ssh; did you mean %q?", item.Key, meant)
		}
	}
	layer := settings.FromRoster(&r.Decoder, "roster file", d)
	e := &roster.Entry{Name: r.Name(d), Layers: []*roster.Layer{layer}, Fallbacks: r.fallbacks}

	host := *cmp.Or(d.Get("host"), &tree.Node{Kind: tree.String, Key: "host", Text: d.Key, Origin: d.Origin})
	if at := strings.LastIndex(host.Text, "@"); at >= 0 {
		user := &tree.Node{Kind: tree.String, Key: "user", Text: host.Text[:at], Origin: host.Origin}
		layer.Users = &roster.Setting[[]string]{Value: []string{r.User(user)}, Origin: host.Origin}
		host.Text = host.Text[at+1:]
	}
	e.Address = r.Address(&host)
	e.Origin = host.Origin

	instance := readFacts(e, layer.Salt.Get("minion_opts", "grains", "cloud"))
	e.Complete = r.generated || instance
	if instance && r.generated {
		layer.Salt = without(layer.Salt, "minion_opts", "grains", "cloud")
	}
	return e
}

// without returns d less the value at path, and less any map that this empties.
func without(d *tree.Node, path ...string) *tree.Node {
	if len(path) == 0 {
		return nil
	}
	rest := *d
	rest.Items = nil
	for _, item := range d.Items {
		if item.Key == path[0] {
			item = without(item, path[1:]...)
		}
		if item != nil {
			rest.Items = append(rest.Items, item)
		}
	}
	if rest.Items == nil {
		return nil
	}
	return &rest
}
