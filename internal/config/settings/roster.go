package settings

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
)

// FromRoster reads every key of a salt-ssh roster's entry except "host". The same keys appear under roster_defaults in
// Salt's master config. Keys that are not host settings are kept in the layer's Salt field, to be written out again.
func FromRoster(dec *yamlfile.Decoder, name string, entry *tree.Node) *roster.Layer {
	r := reader{dec: dec, layer: &roster.Layer{Name: name}}
	var others []*tree.Node
	for _, node := range dec.Map(entry) {
		if node.Kind == tree.Null || node.Key == "host" {
			continue
		}
		if strings.HasPrefix(node.Text, "sdb://") {
			dec.Fail(node, "%s is an sdb:// value, which cannot be resolved in a roster; write the value itself", node.Key)
		}
		if s, known := byRosterKey[node.Key]; known {
			s.read(r, unquoted(dec, node))
			continue
		}
		if node.Key == "identities_only" { // validate it now, because roster's own logins read it from layer.Salt
			dec.Bool(node)
		}
		others = append(others, node)
	}
	if others != nil {
		r.layer.Salt = &tree.Node{Kind: tree.Map, Items: slices.Clip(others), Origin: entry.Origin}
	}
	return r.layer
}

// unquoted undoes the quoting that salt-ssh needs in the values that it puts on ssh's command line.
func unquoted(dec *yamlfile.Decoder, node *tree.Node) *tree.Node {
	switch node.Key {
	case "priv":
		path := *node
		if strings.HasPrefix(node.Text, "'") { // quoted once for salt-ssh's splitting, and once for ssh
			path.Text = sshopt.Unquote(sshopt.Unquote(node.Text))
		}
		path.Text = sshopt.Expand(path.Text, nil)
		return &path
	case "user": // salt-ssh needs DOMAIN\NAME to be written as DOMAIN\\NAME
		user := *node
		user.Text = strings.ReplaceAll(node.Text, `\\`, `\`)
		return &user
	case "ssh_options":
		options := yamlfile.Each(node, func(node *tree.Node) *tree.Node {
			return &tree.Node{Kind: tree.String, Text: sshopt.Unquote(dec.Line(node)), Origin: node.Origin}
		})
		return &tree.Node{Kind: tree.List, Key: node.Key, Items: options, Origin: node.Origin}
	}
	return node
}
