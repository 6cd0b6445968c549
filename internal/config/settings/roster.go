package settings

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
)

// FromRoster reads the keys of a salt-ssh roster's entry, all but "host". The
// same keys appear under roster_defaults in Salt's master config. Those that
// are no host setting are kept in the layer's Salt, to be written out again.
func FromRoster(dec *yamlfile.Decoder, name string, entry *tree.Node) *roster.Layer {
	r := reader{Decoder: dec, layer: &roster.Layer{Name: name}}
	var others []*tree.Node
	for _, d := range dec.Map(entry) {
		if d.Kind == tree.Null || d.Key == "host" {
			continue
		}
		if strings.HasPrefix(d.Text, "sdb://") {
			dec.Fail(d, "%s is an sdb:// value, which cannot be resolved in a roster; write the value itself", d.Key)
		}
		if s, known := byRosterKey[d.Key]; known {
			s.read(r, unquoted(dec, d))
			continue
		}
		if d.Key == "identities_only" { // direct runs read it from the layer's Salt
			dec.Bool(d)
		}
		others = append(others, d)
	}
	if others != nil {
		r.layer.Salt = &tree.Node{Kind: tree.Map, Items: slices.Clip(others), Origin: entry.Origin}
	}
	return r.layer
}

// unquoted undoes the quoting that salt-ssh needs in the values that it puts on ssh's command line.
func unquoted(dec *yamlfile.Decoder, d *tree.Node) *tree.Node {
	switch d.Key {
	case "priv":
		path := *d
		if strings.HasPrefix(d.Text, "'") { // quoted once for salt-ssh's splitting, and once for ssh
			path.Text = sshopt.Unquote(sshopt.Unquote(d.Text))
		}
		path.Text = sshopt.Expand(path.Text, nil)
		return &path
	case "user": // DOMAIN\\NAME
		user := *d
		user.Text = strings.ReplaceAll(d.Text, `\\`, `\`)
		return &user
	case "ssh_options":
		options := yamlfile.Each(d, func(d *tree.Node) *tree.Node {
			return &tree.Node{Kind: tree.String, Text: sshopt.Unquote(dec.Line(d)), Origin: d.Origin}
		})
		return &tree.Node{Kind: tree.List, Key: d.Key, Items: options, Origin: d.Origin}
	}
	return d
}
