// Package settings reads host settings into a roster.Layer. A setting can have two names: one in roster's config and
// salt-cloud's files, such as ssh_username, and one in an entry of a salt-ssh roster, such as user.
// One table defines both.
package settings

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A reader fills one layer.
type reader struct {
	dec   *yamlfile.Decoder
	layer *roster.Layer
	// tunnels are the kinds of tunnel that the drivers offer.
	tunnels []string
}

// A setting is one host setting. Its key in a config or its key in a roster's entry may be "".
type setting struct {
	key, rosterKey string
	read           readFunc
}

// A readFunc decodes the value of a setting and stores it in the reader's layer.
type readFunc func(r reader, node *tree.Node)

var table = []setting{
	{key: "ssh_username", rosterKey: "user", read: reader.users},
	{key: "private_key", rosterKey: "priv", read: reader.privateKey},
	{key: "ssh_keyfile", read: reader.privateKey},
	{rosterKey: "priv_passwd", read: reader.keyPassphrase},
	{key: "ssh_port", rosterKey: "port", read: reader.port},
	{key: "ssh_password", rosterKey: "passwd", read: reader.password},
	{key: "ssh_interface", read: reader.interfaces},
	{rosterKey: "timeout", read: reader.connectTimeout},
	{key: "ssh_gateway", read: reader.gateways},
	{key: "ssh_gateway_username", read: reader.gatewayUser},
	{key: "ssh_gateway_port", read: reader.gatewayPort},
	{key: "ssh_gateway_private_key", read: reader.gatewayKey},
	{key: "sudo", rosterKey: "sudo", read: reader.sudo},
	{key: "sudo_user", rosterKey: "sudo_user", read: reader.sudoUser},
	{key: "become", read: reader.become},
	{key: "tty", rosterKey: "tty", read: reader.tty},
	{key: "raw", read: reader.raw},
	{key: "via", read: reader.via},
	{key: "proxy_command", read: reader.proxyCommand},
	{key: "tunnel", read: reader.tunnel},
	{key: "tunnel_client", read: reader.tunnelClient},
	{key: "instance_connect", read: reader.instanceConnect},
	{key: "ssh_config", read: reader.sshConfig},
	{key: "ssh_options", rosterKey: "ssh_options", read: reader.sshOptions},
	{key: "salt", read: reader.salt},
	{key: "vars", read: reader.vars},
	{key: "vars_from", read: reader.varsFrom},
	{key: "ansible_omit", read: reader.ansibleOmit},
}

var (
	byKey       = indexBy(func(s setting) string { return s.key })
	byRosterKey = indexBy(func(s setting) string { return s.rosterKey })
)

// indexBy returns the settings by one of their two keys. It leaves out the settings that lack that key.
func indexBy(keyOf func(setting) string) map[string]setting {
	index := map[string]setting{}
	for _, s := range table {
		if key := keyOf(s); key != "" {
			index[key] = s
		}
	}
	return index
}

// Keys returns the config keys of the host settings.
func Keys() []string {
	var keys []string
	for _, s := range table {
		if s.key != "" {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// FromConfig reads the host settings of a config's section, which may also hold otherKeys.
func FromConfig(dec *yamlfile.Decoder, name string, section *tree.Node, otherKeys, tunnels []string) *roster.Layer {
	r := reader{dec: dec, layer: &roster.Layer{Name: name}, tunnels: tunnels}
	for _, node := range dec.Map(section) {
		switch s, known := byKey[node.Key]; {
		case slices.Contains(otherKeys, node.Key):
		case known:
			s.read(r, node)
		case configSpelling(node.Key) != "":
			dec.Fail(node, "unknown key %q; did you mean %q?", node.Key, configSpelling(node.Key))
		default:
			dec.Unknown(node, slices.Concat(otherKeys, Keys()))
		}
	}
	return r.layer
}

// configSpelling returns the config key for a key of salt-ssh's rosters, such as "ssh_username" for "user", or "".
func configSpelling(word string) string {
	switch word {
	case "username":
		word = "user"
	case "password":
		word = "passwd"
	}
	return byRosterKey[word].key
}

func (r reader) users(node *tree.Node)           { r.layer.Users = SetList(node, r.dec.User) }
func (r reader) keyPassphrase(node *tree.Node)   { r.layer.KeyPassphrase = Set(node, r.secret) }
func (r reader) port(node *tree.Node)            { r.layer.Port = Set(node, r.dec.Port) }
func (r reader) password(node *tree.Node)        { r.layer.Password = Set(node, r.secret) }
func (r reader) connectTimeout(node *tree.Node)  { r.layer.ConnectTimeout = Set(node, r.dec.Duration) }
func (r reader) gatewayUser(node *tree.Node)     { r.layer.GatewayUser = Set(node, r.dec.User) }
func (r reader) gatewayPort(node *tree.Node)     { r.layer.GatewayPort = Set(node, r.dec.Port) }
func (r reader) gatewayKey(node *tree.Node)      { r.layer.GatewayKey = Set(node, r.dec.Path) }
func (r reader) sudo(node *tree.Node)            { r.layer.Sudo = Set(node, r.dec.Bool) }
func (r reader) sudoUser(node *tree.Node)        { r.layer.SudoUser = Set(node, r.dec.User) }
func (r reader) become(node *tree.Node)          { r.layer.Become = Become(r.dec, node) }
func (r reader) tty(node *tree.Node)             { r.layer.TTY = Set(node, r.dec.Bool) }
func (r reader) raw(node *tree.Node)             { r.layer.Raw = Set(node, r.dec.Bool) }
func (r reader) instanceConnect(node *tree.Node) { r.layer.InstanceConnect = Set(node, r.dec.Bool) }
func (r reader) sshConfig(node *tree.Node)       { r.layer.SSHConfig = Set(node, r.dec.Bool) }

func (r reader) privateKey(node *tree.Node) {
	key := &roster.Setting[string]{Value: node.Text, Origin: node.Origin}
	if node.Text != roster.AgentOnly {
		key.Value = r.dec.Path(node)
	}
	if r.layer.PrivateKey != nil && r.layer.PrivateKey.Value != key.Value {
		r.dec.Fail(node, "private_key and ssh_keyfile are one setting; keep one")
	}
	r.layer.PrivateKey = key
}

// Become reads the setting that names the program for running as another user.
func Become(dec *yamlfile.Decoder, node *tree.Node) *roster.Setting[string] {
	return Set(node, func(node *tree.Node) string { return dec.Choice(node, "sudo", "doas") })
}

func (r reader) interfaces(node *tree.Node) {
	r.layer.Interfaces = SetList(node, func(item *tree.Node) string {
		return r.dec.Choice(item, roster.InterfaceNames()...)
	})
}

// salt reads the keys that are passed on to salt-ssh. It refuses "host", because salt-ssh would then connect to a
// different machine than roster does.
func (r reader) salt(node *tree.Node) {
	if host := node.Get("host"); host != nil {
		r.dec.Fail(host, "salt cannot set host; use ssh_interface, or host in an entry under hosts")
	}
	r.dec.Map(node.Get("minion_opts"))
	r.dec.Map(node.Get("minion_opts", "grains"))
	if len(r.dec.Map(node)) > 0 {
		r.layer.Salt = node
	}
}

func (r reader) vars(node *tree.Node) {
	if len(r.dec.Map(node)) > 0 {
		r.layer.Vars = node
	}
}

func (r reader) varsFrom(node *tree.Node) {
	var vars []roster.VarFrom
	for _, item := range r.dec.Map(node) {
		patterns := yamlfile.Each(item, r.dec.Pattern)
		vars = append(vars, roster.VarFrom{Name: item.Key, Patterns: patterns, Origin: item.Origin})
	}
	r.layer.VarsFrom = &roster.Setting[[]roster.VarFrom]{Value: vars, Origin: node.Origin}
}

func (r reader) ansibleOmit(node *tree.Node) {
	r.layer.AnsibleOmit = SetList(node, func(item *tree.Node) string {
		return r.dec.Choice(item,
			roster.OmitHost, roster.OmitUser, roster.OmitKey, roster.OmitProviderGroups, roster.OmitProfileGroups)
	})
}
