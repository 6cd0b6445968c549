package connect

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// safeWays holds what is left of hosts' routes once those that could reach another host are taken out.
//
// Private ranges overlap between networks. If one route leads to one address for
// instances of two networks, at most one of them is the machine that answers
// there, and at first contact no pin can tell which.
type safeWays struct {
	// jumps replaces Host.Jumps for the hosts that have lost some.
	jumps map[*roster.Host][]*roster.Host
	// problems says why a host has no way left.
	problems map[*roster.Host]string
}

// A destination is an address as seen from the far end of a route.
type destination struct {
	from, address string
	port          int
}

const clashMessage = "%s is also the address of %s, in another network, and one route leads to both; give each network its own"

func findSafeWays(selected []*roster.Host) safeWays {
	w := safeWays{map[*roster.Host][]*roster.Host{}, map[*roster.Host]string{}}
	hosts := slices.DeleteFunc(roster.WithJumps(selected), func(h *roster.Host) bool { return h.Problem != "" })
	claims := claimDestinations(hosts)
	if len(claims) == 0 {
		return w
	}
	settled := map[*roster.Host]bool{}
	var settle func(h *roster.Host)
	settle = func(h *roster.Host) {
		if settled[h] {
			return
		}
		settled[h] = true
		for _, jump := range h.Jumps {
			settle(jump)
		}
		w.settle(h, claims)
	}
	for _, h := range hosts {
		settle(h)
	}
	return w
}

// settle takes out the ways of h that clash. Those of its jump hosts are settled already.
func (w safeWays) settle(h *roster.Host, claims map[destination][]*roster.Host) {
	clash := func(jump *roster.Host) string {
		if jump != nil && providers.SameNetwork(h.Instance, jump.Instance) {
			return "" // from its own network, the address can only be this host
		}
		for _, other := range claims[destinationOf(h, jump)] {
			if mayOverlap(h) && !providers.SameNetwork(h.Instance, other.Instance) {
				return fmt.Sprintf(clashMessage, h.Address, other.Name)
			}
		}
		return ""
	}
	if len(h.Jumps) == 0 {
		w.problems[h] = clash(nil)
		return
	}
	var problem string
	w.jumps[h] = slices.DeleteFunc(slices.Clone(h.Jumps), func(jump *roster.Host) bool {
		reason := clash(jump)
		if w.problems[jump] != "" {
			reason = "jump host " + jump.Name + ": " + w.problems[jump]
		}
		problem = cmp.Or(problem, reason)
		return reason != ""
	})
	if len(w.jumps[h]) == 0 {
		w.problems[h] = problem
	}
}

func (w safeWays) jumpsOf(h *roster.Host) []*roster.Host {
	if jumps, ok := w.jumps[h]; ok {
		return jumps
	}
	return h.Jumps
}

// claimDestinations returns the hosts that expect to be found at each destination,
// for the addresses that several networks use. Two networks are enough to show a clash.
func claimDestinations(hosts []*roster.Host) map[destination][]*roster.Host {
	first := map[string]*roster.Host{}
	shared := map[string]bool{}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *roster.Host) bool { return !mayOverlap(h) })
	for _, h := range hosts {
		first[h.Address] = cmp.Or(first[h.Address], h)
		shared[h.Address] = shared[h.Address] || !providers.SameNetwork(h.Instance, first[h.Address].Instance)
	}
	claims := map[destination][]*roster.Host{}
	for _, h := range hosts {
		if !shared[h.Address] {
			continue
		}
		jumps := h.Jumps
		if len(jumps) == 0 {
			jumps = []*roster.Host{nil}
		}
		for _, jump := range jumps {
			d := destinationOf(h, jump)
			if others := claims[d]; len(others) == 0 || len(others) == 1 && !providers.SameNetwork(h.Instance, others[0].Instance) {
				claims[d] = append(others, h)
			}
		}
	}
	return claims
}

// mayOverlap reports whether h is reached at an address that another network may use too. A tunnel goes by id.
func mayOverlap(h *roster.Host) bool {
	ip, err := netip.ParseAddr(h.Address)
	if err != nil || h.Instance == nil || h.Route.Tunnel != "" {
		return false
	}
	return ip.IsPrivate() || h.Address == h.Instance.PrivateIP && !ip.IsLoopback()
}

// destinationOf returns where a connection to h is opened, through one of its jump
// hosts or, with nil, by its own route.
func destinationOf(h, jump *roster.Host) destination {
	d := destination{from: h.Route.ProxyCommand, address: h.Address, port: cmp.Or(h.Port, 22)}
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
		d.from = fmt.Sprint(destination{cmp.Or(d.from, g.ProxyCommand), g.Host, cmp.Or(g.Port, 22)})
	}
	return d
}
