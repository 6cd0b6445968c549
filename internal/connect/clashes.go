package connect

import (
	"fmt"
	"net/netip"

	"github.com/cloudroster/roster/roster"
)

// addressClashes finds instances that one route would take to one address.
// Private ranges overlap between networks, so at most one of them is the machine
// that would answer, and at first contact no pin can tell which.
func addressClashes(hosts []*roster.Host) map[*roster.Host]string {
	type destination struct {
		address, route string
		port           int
	}
	first, clashes := map[destination]*roster.Host{}, map[*roster.Host]string{}
	for _, h := range hosts {
		// A tunnel goes by instance id, and a via by network.
		if ip, err := netip.ParseAddr(h.Address); err != nil || !ip.IsPrivate() || h.Instance == nil || h.Route.Tunnel != "" || h.Route.Via != "" {
			continue
		}
		d := destination{h.Address, h.Route.String(), h.Port}
		other := first[d]
		if other == nil {
			first[d] = h
			continue
		}
		if other.Instance.Network != h.Instance.Network || other.Instance.Account != h.Instance.Account {
			const message = "%s is also the address of %s, in another network, and one route leads to both; give each network its own"
			clashes[h], clashes[other] = fmt.Sprintf(message, h.Address, other.Name), fmt.Sprintf(message, h.Address, h.Name)
		}
	}
	return clashes
}
