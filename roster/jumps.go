package roster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// jumpIndex holds what many hosts with a "via" share.
type jumpIndex struct {
	matching map[string][]*Host      // by the text of the via
	usable   map[string][]*Host      // those of them that can be reached
	ordered  map[jumpsFor][]*Host    // the same, nearest first
	occupied map[networkAddress]bool // the private addresses of instances
}

type networkAddress struct {
	network providers.NetworkID
	address string
}

type jumpsFor struct {
	via     string
	network providers.NetworkID
}

func (h *Host) network() providers.NetworkID { return h.Instance.NetworkID() }

// newJumpIndex goes through the hosts once for all the vias.
func (inv *Inventory) newJumpIndex() *jumpIndex {
	x := &jumpIndex{map[string][]*Host{}, map[string][]*Host{}, map[jumpsFor][]*Host{}, map[networkAddress]bool{}}
	vias := slices.Collect(maps.Keys(inv.rules.vias))
	targets := make([]*target.Target, len(vias))
	for i, via := range vias {
		targets[i] = inv.rules.targets[via]
	}
	index := target.NewIndex(targets)
	for _, h := range inv.hosts {
		for _, i := range index.Matching(subject{Host: h}) {
			x.matching[vias[i]] = append(x.matching[vias[i]], h)
		}
		if h.Instance != nil {
			x.occupied[networkAddress{h.network(), h.Instance.PrivateIP}] = true
		}
	}
	return x
}

func (inv *Inventory) findJumps(h *Host, path []string) error {
	jumps, err := inv.orderedJumps(h, path)
	if err != nil {
		return err
	}
	// Private ranges overlap. From a network where the address is another
	// instance's, a jump would land the command on that one.
	misleads := func(jump *Host) bool {
		return h.Instance != nil && jump.network() != h.network() && inv.jumps.occupied[networkAddress{jump.network(), h.Address}]
	}
	h.Jumps = jumps
	if slices.ContainsFunc(jumps, misleads) {
		h.Jumps = slices.DeleteFunc(slices.Clone(jumps), misleads)
	}
	if len(h.Jumps) > 0 {
		return nil
	}
	h.Cause = NoJumpHost
	h.Problem = fmt.Sprintf("no running jump host matches via %q", h.Route.Via)
	if len(jumps) > 0 {
		h.Problem = fmt.Sprintf("every jump host of via %q is in a network where %s is another instance", h.Route.Via, h.Address)
	}
	return nil
}

func (inv *Inventory) orderedJumps(h *Host, path []string) ([]*Host, error) {
	if inv.jumps == nil {
		inv.jumps = inv.newJumpIndex()
	}
	key := jumpsFor{h.Route.Via, h.network()}
	if jumps, ok := inv.jumps.ordered[key]; ok {
		return jumps, nil
	}
	selected, err := inv.selectJumps(key.via, path)
	if err != nil {
		return nil, err
	}
	distance := func(jump *Host) int {
		switch {
		case jump.network() == key.network:
			return 0
		case key.network.Name != "" && jump.network().Name == key.network.Name: // perhaps shared between accounts
			return 1
		}
		return 2
	}
	jumps := slices.SortedStableFunc(slices.Values(selected), func(a, b *Host) int { return cmp.Compare(distance(a), distance(b)) })
	inv.jumps.ordered[key] = jumps
	return jumps, nil
}

func (inv *Inventory) selectJumps(via string, path []string) ([]*Host, error) {
	jumps, ok := inv.jumps.usable[via]
	if ok {
		return jumps, nil
	}
	for _, jump := range inv.jumps.matching[via] {
		if err := inv.route(jump, path); err != nil {
			return nil, err
		}
		if jump.Problem == "" {
			jumps = append(jumps, jump)
		}
	}
	inv.jumps.usable[via] = jumps
	return jumps, nil
}
