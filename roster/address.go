package roster

import (
	"net/netip"
	"regexp"
	"strings"
)

// interfaceFacts maps each value of ssh_interface to the fact that holds the address.
var interfaceFacts = map[string]string{
	"public_ips": "public_ip", "private_ips": "private_ip", "ipv6": "ipv6",
	"public_dns": "public_dns", "private_dns": "private_dns",
}

var (
	publicFirst  = []string{"public_ips", "private_ips", "ipv6"}
	privateFirst = []string{"private_ips", "public_ips", "ipv6"}
)

func (h *Host) interfaces() []string {
	order := publicFirst
	if !h.Route.Direct() {
		order = privateFirst
	}
	return strongest(h.layers, func(l *Layer) *Setting[[]string] { return l.Interfaces }).or(order)
}

func (h *Host) pickAddress() {
	for _, name := range h.interfaces() {
		for _, address := range h.Fact(interfaceFacts[name]) {
			if ValidAddress(address) {
				h.Address, h.origin = address, Origin{File: "the cloud's " + interfaceFacts[name]}
				return
			}
		}
	}
	h.Cause = NoAddress
	h.Problem = "it has no address of the kind " + strings.Join(h.interfaces(), ", ")
}

var (
	hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.+/-]*$`)
	userName = regexp.MustCompile(`^([\pL\pN_][\pL\pN\pM_.-]*\\)?[\pL\pN_][\pL\pN\pM_.@+-]*$`)
)

// ValidAddress reports whether s is an IP address or a host name, and so means
// nothing to a shell or to ssh's option parser.
func ValidAddress(s string) bool {
	ip, err := netip.ParseAddr(s)
	return err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone())) || hostName.MatchString(s)
}

// ValidUser is like ValidAddress, for a user name. That may be DOMAIN\NAME, whose backslash a shell would drop unless it is quoted.
func ValidUser(s string) bool { return userName.MatchString(s) }
