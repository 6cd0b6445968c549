// Package netname checks the names of hosts and users before they reach a shell or ssh.
package netname

import (
	"net/netip"
	"regexp"
)

var (
	hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.+/-]*$`)
	userName = regexp.MustCompile(`^([\pL\pN_][\pL\pN\pM_.-]*\\)?[\pL\pN_][\pL\pN\pM_.@+-]*$`)
)

// IsAddress reports whether s is an IP address or a host name, and so means
// nothing to a shell or to ssh's option parser.
func IsAddress(s string) bool {
	ip, err := netip.ParseAddr(s)
	return err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone())) || hostName.MatchString(s)
}

// IsUser is like IsAddress, for a user name.
// That may be DOMAIN\NAME, whose backslash a shell would drop unless it is quoted.
func IsUser(s string) bool { return userName.MatchString(s) }
