package roster

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
)

// A Route is the way to a host. At most one field is set; with none the host is dialled directly.
type Route struct {
	// Gateways is a chain of jump hosts, the nearest first.
	Gateways []Gateway `json:"gateways,omitempty"`
	// Via is a target that selects jump hosts in the inventory.
	Via string `json:"via,omitempty"`
	// ProxyCommand is as in OpenSSH, with %h, %p and %r.
	ProxyCommand string `json:"proxy_command,omitempty"`
	// Tunnel is a kind of tunnel that the host's provider offers.
	Tunnel string `json:"tunnel,omitempty"`
}

// A Gateway is a jump host that is not in the inventory.
type Gateway struct {
	User       string `json:"user,omitempty"`
	Host       string `json:"host"`
	Port       int    `json:"port,omitempty"`
	PrivateKey string `json:"private_key,omitempty"`
	// InstanceID, if known, is what its host key is pinned to.
	InstanceID string `json:"instance_id,omitempty"`
	// ProxyCommand is the way to the first gateway of a chain, if it needs one.
	ProxyCommand string `json:"proxy_command,omitempty"`
}

// String returns the gateway as [user@]host[:port].
func (g Gateway) String() string {
	s := g.Host
	if g.Port != 0 {
		s = net.JoinHostPort(g.Host, strconv.Itoa(g.Port))
	} else if strings.Contains(s, ":") {
		s = "[" + s + "]"
	}
	if g.User != "" {
		return g.User + "@" + s
	}
	return s
}

// Direct reports whether the route is no route.
func (r Route) Direct() bool {
	return len(r.Gateways) == 0 && r.Via == "" && r.ProxyCommand == "" && r.Tunnel == ""
}

func (r Route) String() string {
	switch {
	case r.Via != "":
		return "via " + r.Via
	case r.Tunnel != "":
		return "tunnel " + r.Tunnel
	case r.ProxyCommand != "":
		return "proxy_command " + r.ProxyCommand
	case r.Direct():
		return "none"
	}
	hops := make([]string, len(r.Gateways))
	for i, g := range r.Gateways {
		hops[i] = g.String()
	}
	return "ssh_gateway " + strings.Join(hops, ", ")
}

type routeState uint8

const (
	unrouted routeState = iota
	routing
	routed
)

// route settles the route and address of h and of its jump hosts. It runs only
// for selected hosts, so that what they need is all that has to be listed.
func (inv *Inventory) route(h *Host, path []string) error {
	switch h.routing {
	case routed:
		return nil
	case routing:
		return h.routeSetting.Origin.Errorf("via forms a loop: %s; give one of them via: none", strings.Join(append(path, h.Name), " -> "))
	}
	h.routeSetting = strongest(h.layers, func(l *Layer) *Setting[Route] {
		if l.Route == nil || inv.ignores(h, l.Route.Value) {
			return nil
		}
		return l.Route
	})
	h.Route = h.withGatewaySettings(h.routeSetting.or(Route{}))
	if h.Address == "" && h.Problem == "" {
		h.pickAddress()
	}
	if h.Route.Via != "" && h.Problem == "" {
		h.routing = routing
		if err := inv.findJumps(h, append(path, h.Name)); err != nil {
			h.routing = unrouted
			return err
		}
	}
	h.routing = routed
	return nil
}

// ignores reports whether a route setting is passed over for h: a jump host does not
// jump through itself, and a tunnel leads only to an instance.
func (inv *Inventory) ignores(h *Host, r Route) bool {
	return r.Via != "" && inv.rules.matches(r.Via, h) || r.Tunnel != "" && h.Instance == nil
}

func (h *Host) withGatewaySettings(r Route) Route {
	r.Gateways = slices.Clone(r.Gateways)
	for i := range r.Gateways {
		g := &r.Gateways[i]
		g.User = cmp.Or(g.User, strongest(h.layers, func(l *Layer) *Setting[string] { return l.GatewayUser }).or(""))
		g.Port = cmp.Or(g.Port, strongest(h.layers, func(l *Layer) *Setting[int] { return l.GatewayPort }).or(0))
		g.PrivateKey = cmp.Or(g.PrivateKey, strongest(h.layers, func(l *Layer) *Setting[string] { return l.GatewayKey }).or(""))
	}
	return r
}

// HasSecretOptions reports whether the host's ssh_options or proxy command, or a jump host's command, came from
// the environment. They may then hold a token.
func (h *Host) HasSecretOptions() bool {
	options := strongest(h.layers, func(l *Layer) *Setting[[]string] { return l.SSHOptions })
	return options != nil && options.Origin.Env != "" ||
		h.Route.ProxyCommand != "" && h.routeSetting != nil && h.routeSetting.Origin.Env != "" ||
		slices.ContainsFunc(h.Jumps, (*Host).HasSecretOptions)
}

// RouteIsSet reports whether a setting chose the host's route, even if it chose none.
func (h *Host) RouteIsSet() bool { return h.routeSetting != nil }
