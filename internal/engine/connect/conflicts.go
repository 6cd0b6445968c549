package connect

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// safeRoutes holds the routes that remain after removing every route that could reach the wrong host.
//
// Private address ranges overlap between networks. If two instances in different networks both have the address
// 10.0.0.5 and are reached through the same jump host, at most one of them is the machine that answers there.
// On the first connection there is no pinned host key that could tell which.
type safeRoutes struct {
	// jumps replaces Host.Jumps. It holds only the jump hosts that are safe to use.
	jumps map[*roster.Host][]*roster.Host
	// problems says why a host has no safe route left.
	problems map[*roster.Host]string
}

// A destination is an address as seen from the last hop of a route.
type destination struct {
	// from identifies the last hop. It is "" for a direct connection.
	from    string
	address string
	port    int
}

// destinationHosts holds the hosts that roster expects to find at each destination.
type destinationHosts map[destination][]*roster.Host

const conflictMessage = "%s is also the address of %s, in another network, and one route leads to both; " +
	"give each network its own route"

func findSafeRoutes(selected []*roster.Host) safeRoutes {
	routes := safeRoutes{jumps: map[*roster.Host][]*roster.Host{}, problems: map[*roster.Host]string{}}
	hosts := slices.DeleteFunc(roster.WithJumps(selected), func(h *roster.Host) bool { return h.Problem != "" })
	expected := hostsBySharedDestination(hosts)
	if len(expected) == 0 {
		return routes
	}
	visited := map[*roster.Host]bool{}
	var visit func(h *roster.Host)
	visit = func(h *roster.Host) {
		if visited[h] {
			return
		}
		visited[h] = true
		for _, jump := range h.Jumps {
			visit(jump)
		}
		routes.removeConflicts(h, expected)
	}
	for _, h := range hosts {
		visit(h)
	}
	return routes
}

// removeConflicts removes the unsafe routes to h. It must already have been called for the jump hosts of h.
func (r safeRoutes) removeConflicts(h *roster.Host, expected destinationHosts) {
	if len(h.Jumps) == 0 {
		r.problems[h] = expected.conflict(h, nil)
		return
	}
	var safeJumps []*roster.Host
	var firstProblem string
	for _, jump := range h.Jumps {
		problem := expected.conflict(h, jump)
		if r.problems[jump] != "" {
			problem = "jump host " + jump.Name + ": " + r.problems[jump]
		}
		if problem == "" {
			safeJumps = append(safeJumps, jump)
		}
		firstProblem = cmp.Or(firstProblem, problem)
	}
	r.jumps[h] = safeJumps
	if len(safeJumps) == 0 {
		r.problems[h] = firstProblem
	}
}

// jumpsOf returns the jump hosts through which h can safely be reached.
func (r safeRoutes) jumpsOf(h *roster.Host) []*roster.Host {
	if jumps, ok := r.jumps[h]; ok {
		return jumps
	}
	return h.Jumps
}

// conflict explains why connecting to h through jump could reach another host, or returns "" if it could not.
// jump is nil for a host that has no jump hosts.
func (d destinationHosts) conflict(h, jump *roster.Host) string {
	if jump != nil && providers.SameNetwork(h.Instance, jump.Instance) {
		return "" // within its own network, the address can only mean this host
	}
	for _, other := range d[destinationOf(h, jump)] {
		if addressMayOverlap(h) && !providers.SameNetwork(h.Instance, other.Instance) {
			return fmt.Sprintf(conflictMessage, h.Address, other.Name)
		}
	}
	return ""
}

// hostsBySharedDestination groups by destination the hosts whose address is used in more than one network.
// It keeps at most two hosts for each destination, from different networks, which is enough to find any conflict.
func hostsBySharedDestination(hosts []*roster.Host) destinationHosts {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *roster.Host) bool { return !addressMayOverlap(h) })
	firstByAddress := map[string]*roster.Host{}
	isShared := map[string]bool{}
	for _, h := range hosts {
		if first := firstByAddress[h.Address]; first == nil {
			firstByAddress[h.Address] = h
		} else if !providers.SameNetwork(h.Instance, first.Instance) {
			isShared[h.Address] = true
		}
	}
	expected := destinationHosts{}
	for _, h := range hosts {
		if !isShared[h.Address] {
			continue
		}
		if len(h.Jumps) == 0 {
			expected.add(h, nil)
		}
		for _, jump := range h.Jumps {
			expected.add(h, jump)
		}
	}
	return expected
}

// add records that h is reached through jump, if h is the destination's first host or its first in a second network.
func (d destinationHosts) add(h, jump *roster.Host) {
	dest := destinationOf(h, jump)
	others := d[dest]
	isSecondNetwork := len(others) == 1 && !providers.SameNetwork(h.Instance, others[0].Instance)
	if len(others) == 0 || isSecondNetwork {
		d[dest] = append(others, h)
	}
}

// addressMayOverlap reports whether h is reached at an IP address that another network may use too.
// That is never so with a tunnel, which finds the instance by its id.
func addressMayOverlap(h *roster.Host) bool {
	ip, err := netip.ParseAddr(h.Address)
	if err != nil || h.IsMachine() || h.Route.Tunnel != "" {
		return false
	}
	isInternal := h.Address == h.Instance.PrivateIP && !ip.IsLoopback()
	return ip.IsPrivate() || isInternal
}

// destinationOf returns the destination of a connection to h through one of its jump hosts.
// If jump is nil, the connection takes the host's own route.
func destinationOf(h, jump *roster.Host) destination {
	d := destination{from: h.Route.ProxyCommand, address: h.Address, port: netname.Port(h.Port)}
	switch {
	case h.Route.Tunnel != "":
		d.from = fmt.Sprint(h.Identity())
	case jump != nil && len(jump.Jumps) > 0:
		d.from = fmt.Sprint(destinationOf(jump, jump.Jumps[0]))
	case jump != nil:
		d.from = fmt.Sprint(destinationOf(jump, nil))
	}
	// A gateway is identified by its address and port, without its user, so that it
	// equals a jump host of the fleet at that address.
	for _, g := range h.Route.Gateways {
		hop := destination{from: cmp.Or(d.from, g.ProxyCommand), address: g.Host, port: netname.Port(g.Port)}
		d.from = fmt.Sprint(hop)
	}
	return d
}
