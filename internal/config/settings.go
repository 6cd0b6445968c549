package config

import (
	"slices"

	"github.com/cloudroster/roster/internal/flat"
	"github.com/cloudroster/roster/internal/sshopt"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// settingKeys are the host settings.
var settingKeys = []string{
	"ssh_username", "private_key", "ssh_keyfile", "ssh_port", "ssh_password", "ssh_interface",
	"ssh_gateway", "ssh_gateway_username", "ssh_gateway_port", "ssh_gateway_private_key",
	"sudo", "sudo_user", "tty", "via", "proxy_command", "tunnel",
	"instance_connect", "ssh_config", "ssh_options", "salt", "vars",
}

// layer reads the host settings of a map, which may also hold otherKeys.
func (l *loader) layer(name string, m *roster.Data, otherKeys []string) *roster.Layer {
	layer := &roster.Layer{Name: name}
	for _, d := range l.Map(m) {
		if !slices.Contains(otherKeys, d.Key) && !l.setting(layer, d) && !l.routeSetting(layer, d) {
			l.Unknown(d, slices.Concat(otherKeys, settingKeys))
		}
	}
	return layer
}

func (l *loader) setting(layer *roster.Layer, d *roster.Data) (known bool) {
	switch d.Key {
	case "ssh_username":
		layer.Users = yamlfile.Set(d, func(d *roster.Data) []string { return yamlfile.Each(d, l.User) })
	case "private_key", "ssh_keyfile":
		key := yamlfile.Set(d, l.keyPath)
		if layer.PrivateKey != nil && layer.PrivateKey.Value != key.Value {
			l.Fail(d, "private_key and ssh_keyfile are one setting; keep one")
		}
		layer.PrivateKey = key
	case "ssh_port":
		layer.Port = yamlfile.Set(d, l.Port)
	case "ssh_password":
		layer.Password = yamlfile.Set(d, l.Secret)
	case "ssh_interface":
		layer.Interfaces = yamlfile.Set(d, func(d *roster.Data) []string { return yamlfile.Each(d, l.sshInterface) })
	case "sudo":
		layer.Sudo = yamlfile.Set(d, l.Bool)
	case "sudo_user":
		layer.SudoUser = yamlfile.Set(d, l.User)
	case "tty":
		layer.TTY = yamlfile.Set(d, l.Bool)
	case "instance_connect":
		layer.InstanceConnect = yamlfile.Set(d, l.Bool)
	case "ssh_config":
		layer.SSHConfig = yamlfile.Set(d, l.Bool)
	case "ssh_options":
		flat.SetOptions(&l.Decoder, layer, d, yamlfile.Each(d, l.Line))
	case "salt":
		layer.Salt = l.saltEntry(d)
	case "vars":
		if len(l.Map(d)) > 0 {
			layer.Vars = d
		}
	default:
		return false
	}
	return true
}

func (l *loader) routeSetting(layer *roster.Layer, d *roster.Data) (known bool) {
	var route roster.Route
	switch d.Key {
	case "ssh_gateway_username":
		layer.GatewayUser = yamlfile.Set(d, l.User)
		return true
	case "ssh_gateway_port":
		layer.GatewayPort = yamlfile.Set(d, l.Port)
		return true
	case "ssh_gateway_private_key":
		layer.GatewayKey = yamlfile.Set(d, l.Path)
		return true
	case "ssh_gateway":
		route.Gateways = slices.Concat(yamlfile.Each(d, l.gateways)...)
	case "via":
		route.Via = l.target(d)
	case "proxy_command":
		route.ProxyCommand = l.Line(d)
	case "tunnel":
		route.Tunnel = l.Choice(d, "ssm", "eice", "iap", "none")
	default:
		return false
	}
	if d.Text == "none" {
		route = roster.Route{}
	} else if route.Direct() {
		l.Fail(d, "%s is empty; write none for no route", d.Key)
	}
	flat.SetRoute(&l.Decoder, layer, d, route)
	return true
}

func (l *loader) keyPath(d *roster.Data) string {
	if d.Text == roster.AgentOnly {
		return d.Text
	}
	return l.Path(d)
}

func (l *loader) sshInterface(d *roster.Data) string {
	return l.Choice(d, "public_ips", "private_ips", "ipv6", "public_dns", "private_dns")
}

func (l *loader) gateways(d *roster.Data) []roster.Gateway {
	chain, err := sshopt.ParseGateways(l.String(d))
	if err != nil {
		l.Fail(d, "%s: %w", d.Key, err)
	}
	return chain
}

// saltEntry refuses the keys that would send salt-ssh to another machine than roster's own runs.
func (l *loader) saltEntry(d *roster.Data) *roster.Data {
	if host := d.Get("host"); host != nil {
		l.Fail(host, "salt cannot set host; use ssh_interface, or host in an entry under hosts")
	}
	l.Map(d.Get("minion_opts"))
	l.Map(d.Get("minion_opts", "grains"))
	if len(l.Map(d)) == 0 {
		return nil
	}
	return d
}
