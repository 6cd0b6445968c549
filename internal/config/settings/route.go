package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
)

// route stores the route that d describes. Under any of the route keys, "none" means a direct connection.
func (r reader) route(d *tree.Node, route roster.Route) {
	if d.Text == "none" {
		route = roster.Route{}
	} else if route.Direct() {
		r.Fail(d, "%s is empty; write none for no route", d.Key)
	}
	SetRoute(r.Decoder, r.layer, d, route)
}

func (r reader) tunnel(d *tree.Node) {
	r.route(d, roster.Route{Tunnel: r.Choice(d, append(slices.Clip(r.tunnels), "none")...)})
}

func (r reader) tunnelClient(d *tree.Node) {
	r.layer.TunnelClient = Set(d, func(d *tree.Node) string { return r.Choice(d, roster.TunnelBuiltin, roster.TunnelVendor) })
}

func (r reader) gateways(d *tree.Node) {
	var route roster.Route
	for _, item := range yamlfile.OneOrMore(d) {
		chain, err := sshopt.ParseGateways(r.String(item))
		if err != nil {
			r.Fail(item, "%s: %w", d.Key, err)
		}
		route.Gateways = append(route.Gateways, chain...)
	}
	r.route(d, route)
}

// SetOptions stores ssh options in l. A ProxyJump or ProxyCommand among them becomes its route.
// Port and User become its port and user unless it has those, as ssh lets -p and -l win over -o.
func SetOptions(dec *yamlfile.Decoder, l *roster.Layer, at *tree.Node, options []string) {
	route, rest, err := sshopt.TakeRoute(options)
	if err != nil {
		dec.Fail(at, "%s: %w", at.Key, err)
	}
	rest = slices.DeleteFunc(rest, func(option string) bool { return takeLogin(dec, l, at, option) })
	l.SSHOptions = &roster.Setting[[]string]{Value: rest, Origin: at.Origin}
	if route != nil {
		SetRoute(dec, l, at, *route)
	}
}

// takeLogin reports whether option is a Port or a User, and stores it in l if that has none.
func takeLogin(dec *yamlfile.Decoder, l *roster.Layer, at *tree.Node, option string) bool {
	key, value, _ := sshopt.Cut(option)
	d := &tree.Node{Kind: tree.String, Key: key, Text: sshopt.Unquote(value), Origin: at.Origin}
	switch strings.ToLower(key) {
	case "port":
		l.Port = cmp.Or(l.Port, Set(d, dec.Port))
	case "user":
		l.Users = cmp.Or(l.Users, SetList(d, dec.User))
	default:
		return false
	}
	return true
}

// SetRoute stores a route in l, which may have only one.
func SetRoute(dec *yamlfile.Decoder, l *roster.Layer, at *tree.Node, route roster.Route) {
	switch {
	case l.Route == nil || l.Route.Value.Direct():
		l.Route = &roster.Setting[roster.Route]{Value: route, Origin: at.Origin}
	case !route.Direct():
		dec.Fail(at, "%s is a second route, after the one on line %d; keep one", at.Key, l.Route.Origin.Line)
	}
}
