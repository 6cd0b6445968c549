// Package flat reads the keys of a salt-ssh roster entry, which also appear
// under roster_defaults in Salt's master config.
package flat

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/sshopt"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// Layer turns an entry's keys, all but "host", into settings. Those that do not
// bear on logging in are kept in Salt, to be written out again.
func Layer(dec *yamlfile.Decoder, name string, entry *roster.Data) *roster.Layer {
	l := &roster.Layer{Name: name}
	var others []*roster.Data
	for _, d := range dec.Map(entry) {
		if d.Kind == roster.Null || d.Key == "host" {
			continue
		}
		if strings.HasPrefix(d.Text, "sdb://") {
			dec.Fail(d, "%s is an sdb:// value, which cannot be resolved in a roster; write the value itself", d.Key)
		}
		switch d.Key {
		case "user":
			l.Users = yamlfile.Set(d, func(d *roster.Data) []string { return []string{dec.User(d)} })
		case "port":
			l.Port = yamlfile.Set(d, dec.Port)
		case "passwd":
			l.Password = yamlfile.Set(d, dec.Secret)
		case "priv":
			l.PrivateKey = yamlfile.Set(d, func(d *roster.Data) string { return keyPath(dec, d) })
		case "priv_passwd":
			l.KeyPassphrase = yamlfile.Set(d, dec.Secret)
		case "timeout":
			l.ConnectTimeout = yamlfile.Set(d, dec.Duration)
		case "sudo":
			l.Sudo = yamlfile.Set(d, dec.Bool)
		case "sudo_user":
			l.SudoUser = yamlfile.Set(d, dec.User)
		case "tty":
			l.TTY = yamlfile.Set(d, dec.Bool)
		case "ssh_options":
			SetOptions(dec, l, d, yamlfile.Each(d, func(d *roster.Data) string { return sshopt.Unquote(dec.Line(d)) }))
		case "identities_only":
			dec.Bool(d)
			fallthrough
		default:
			others = append(others, d)
		}
	}
	if others != nil {
		l.Salt = &roster.Data{Kind: roster.Map, Items: slices.Clip(others), Origin: entry.Origin}
	}
	return l
}

// SetOptions stores ssh options in l, with any route among them as its route.
func SetOptions(dec *yamlfile.Decoder, l *roster.Layer, at *roster.Data, options []string) {
	route, rest, err := sshopt.TakeRoute(options)
	if err != nil {
		dec.Fail(at, "%s: %w", at.Key, err)
	}
	l.SSHOptions = &roster.Setting[[]string]{Value: rest, Origin: at.Origin}
	if route != nil {
		SetRoute(dec, l, at, *route)
	}
}

// SetRoute stores a route in l, which may have only one.
func SetRoute(dec *yamlfile.Decoder, l *roster.Layer, at *roster.Data, route roster.Route) {
	switch {
	case l.Route == nil || l.Route.Value.Direct():
		l.Route = &roster.Setting[roster.Route]{Value: route, Origin: at.Origin}
	case !route.Direct():
		dec.Fail(at, "%s is a second route, after the one on line %d; keep one", at.Key, l.Route.Origin.Line)
	}
}

// keyPath undoes the two layers of quotes that salt-ssh needs around a path with a space.
func keyPath(dec *yamlfile.Decoder, d *roster.Data) string {
	if d.Text == roster.AgentOnly {
		return d.Text
	}
	plain := *d
	if strings.HasPrefix(d.Text, "'") {
		plain.Text = sshopt.Unquote(sshopt.Unquote(d.Text))
	}
	plain.Text = sshopt.Expand(plain.Text, nil)
	return dec.Path(&plain)
}
