// Package settings reads host settings into a roster.Layer. One table serves
// both their spellings: that of roster's config and salt-cloud's files, and that
// of an entry in a salt-ssh roster.
package settings

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A reader fills one layer.
type reader struct {
	*yamlfile.Decoder
	layer *roster.Layer
	// tunnels are the kinds of tunnel that the drivers offer.
	tunnels []string
}

// A setting has a key in a config, in a roster's entry, or in both.
type setting struct {
	key, rosterKey string
	read           func(r reader, d *tree.Node)
}

var table = []setting{
	{"ssh_username", "user", func(r reader, d *tree.Node) { r.layer.Users = SetList(d, r.User) }},
	{"private_key", "priv", reader.privateKey},
	{"ssh_keyfile", "", reader.privateKey},
	{"", "priv_passwd", func(r reader, d *tree.Node) { r.layer.KeyPassphrase = Set(d, r.secret) }},
	{"ssh_port", "port", func(r reader, d *tree.Node) { r.layer.Port = Set(d, r.Port) }},
	{"ssh_password", "passwd", func(r reader, d *tree.Node) { r.layer.Password = Set(d, r.secret) }},
	{"ssh_interface", "", func(r reader, d *tree.Node) { r.layer.Interfaces = SetList(d, r.sshInterface) }},
	{"", "timeout", func(r reader, d *tree.Node) { r.layer.ConnectTimeout = Set(d, r.Duration) }},
	{"ssh_gateway", "", reader.gateways},
	{"ssh_gateway_username", "", func(r reader, d *tree.Node) { r.layer.GatewayUser = Set(d, r.User) }},
	{"ssh_gateway_port", "", func(r reader, d *tree.Node) { r.layer.GatewayPort = Set(d, r.Port) }},
	{"ssh_gateway_private_key", "", func(r reader, d *tree.Node) { r.layer.GatewayKey = Set(d, r.Path) }},
	{"sudo", "sudo", func(r reader, d *tree.Node) { r.layer.Sudo = Set(d, r.Bool) }},
	{"sudo_user", "sudo_user", func(r reader, d *tree.Node) { r.layer.SudoUser = Set(d, r.User) }},
	{"become", "", func(r reader, d *tree.Node) { r.layer.Become = Become(r.Decoder, d) }},
	{"tty", "tty", func(r reader, d *tree.Node) { r.layer.TTY = Set(d, r.Bool) }},
	{"raw", "", func(r reader, d *tree.Node) { r.layer.Raw = Set(d, r.Bool) }},
	{"via", "", func(r reader, d *tree.Node) { r.route(d, roster.Route{Via: r.Target(d)}) }},
	{"proxy_command", "", func(r reader, d *tree.Node) { r.route(d, roster.Route{ProxyCommand: r.Line(d)}) }},
	{"tunnel", "", reader.tunnel},
	{"tunnel_client", "", reader.tunnelClient},
	{"instance_connect", "", func(r reader, d *tree.Node) { r.layer.InstanceConnect = Set(d, r.Bool) }},
	{"ssh_config", "", func(r reader, d *tree.Node) { r.layer.SSHConfig = Set(d, r.Bool) }},
	{"ssh_options", "ssh_options", func(r reader, d *tree.Node) { SetOptions(r.Decoder, r.layer, d, yamlfile.Each(d, r.Line)) }},
	{"salt", "", reader.salt},
	{"vars", "", reader.vars},
	{"vars_from", "", func(r reader, d *tree.Node) { r.layer.VarsFrom = Set(d, r.varsFrom) }},
	{"ansible_omit", "", func(r reader, d *tree.Node) { r.layer.AnsibleOmit = SetList(d, r.omission) }},
}

var byKey, byRosterKey = func() (byKey, byRosterKey map[string]setting) {
	byKey = map[string]setting{}
	byRosterKey = map[string]setting{}
	for _, s := range table {
		byKey[s.key] = s
		byRosterKey[s.rosterKey] = s
	}
	delete(byKey, "")
	delete(byRosterKey, "")
	return byKey, byRosterKey
}()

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
	r := reader{dec, &roster.Layer{Name: name}, tunnels}
	for _, d := range dec.Map(section) {
		switch s, known := byKey[d.Key]; {
		case slices.Contains(otherKeys, d.Key):
		case known:
			s.read(r, d)
		case configSpelling(d.Key) != "":
			dec.Fail(d, "unknown key %q; did you mean %q?", d.Key, configSpelling(d.Key))
		default:
			dec.Unknown(d, slices.Concat(otherKeys, Keys()))
		}
	}
	return r.layer
}

// configSpelling returns the config key that a user of salt-ssh's rosters means by word, or "".
func configSpelling(word string) string {
	switch word {
	case "username":
		word = "user"
	case "password":
		word = "passwd"
	}
	return byRosterKey[word].key
}

func (r reader) privateKey(d *tree.Node) {
	key := &roster.Setting[string]{Value: d.Text, Origin: d.Origin}
	if d.Text != roster.AgentOnly {
		key.Value = r.Path(d)
	}
	if r.layer.PrivateKey != nil && r.layer.PrivateKey.Value != key.Value {
		r.Fail(d, "private_key and ssh_keyfile are one setting; keep one")
	}
	r.layer.PrivateKey = key
}

// Become reads the setting that names the program for running as another user.
func Become(dec *yamlfile.Decoder, d *tree.Node) *roster.Setting[string] {
	return Set(d, func(d *tree.Node) string { return dec.Choice(d, "sudo", "doas") })
}

func (r reader) sshInterface(d *tree.Node) string {
	return r.Choice(d, "public_ips", "private_ips", "ipv6", "public_dns", "private_dns")
}

// salt refuses "host", which would send salt-ssh to another machine than the one that roster's own runs reach.
func (r reader) salt(d *tree.Node) {
	if host := d.Get("host"); host != nil {
		r.Fail(host, "salt cannot set host; use ssh_interface, or host in an entry under hosts")
	}
	r.Map(d.Get("minion_opts"))
	r.Map(d.Get("minion_opts", "grains"))
	if len(r.Map(d)) > 0 {
		r.layer.Salt = d
	}
}

func (r reader) vars(d *tree.Node) {
	if len(r.Map(d)) > 0 {
		r.layer.Vars = d
	}
}

func (r reader) varsFrom(d *tree.Node) (vars []roster.VarFrom) {
	for _, item := range r.Map(d) {
		vars = append(vars, roster.VarFrom{Name: item.Key, Patterns: yamlfile.Each(item, r.Pattern), Origin: item.Origin})
	}
	return vars
}

func (r reader) omission(d *tree.Node) string {
	return r.Choice(d, roster.OmitHost, roster.OmitUser, roster.OmitKey, roster.OmitProviderGroups, roster.OmitProfileGroups)
}
