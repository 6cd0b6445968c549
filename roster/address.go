package roster

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
)

// interfaceFacts maps each value of ssh_interface to the fact that holds the address.
var interfaceFacts = map[string]string{
	"public_ips":  "public_ip",
	"private_ips": "private_ip",
	"ipv6":        "ipv6",
	"public_dns":  "public_dns",
	"private_dns": "private_dns",
}

// InterfaceNames returns the values that ssh_interface can have.
func InterfaceNames() []string { return slices.Sorted(maps.Keys(interfaceFacts)) }

var (
	publicFirst  = []string{"public_ips", "private_ips", "ipv6"}
	privateFirst = []string{"private_ips", "public_ips", "ipv6"}
)

// interfaces returns the kinds of address to try, in order. By default, a host that is reached through a bastion,
// a proxy or a tunnel prefers its private address.
func (h *Host) interfaces() []string {
	order := publicFirst
	if !h.Route.Direct() {
		order = privateFirst
	}
	return strongest(h.layers, func(l *Layer) *Setting[[]string] { return l.Interfaces }).or(order)
}

// pickAddress sets the host's Address, or its Problem if it has no suitable address.
func (h *Host) pickAddress() {
	for _, name := range h.interfaces() {
		for _, address := range h.Fact(interfaceFacts[name]) {
			if netname.IsAddress(address) {
				h.Address = address
				h.addressOrigin = Origin{File: "the cloud's " + interfaceFacts[name]}
				return
			}
		}
	}
	h.Cause = NoAddress
	h.Problem = "it has no address of a kind that ssh_interface allows: " + strings.Join(h.interfaces(), ", ")
}
