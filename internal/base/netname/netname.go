// Package netname checks the names of hosts and users before they reach a shell or ssh, and knows the default port.
package netname

import (
	"cmp"
	"net/netip"
	"regexp"
)

var (
	hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.+/-]*$`)
	userName = regexp.MustCompile(`^([\pL\pN_][\pL\pN\pM_.-]*\\)?[\pL\pN_][\pL\pN\pM_.@+-]*$`)
)

// IsAddress reports whether s is an IP address or a host name.
// If it is, neither a shell nor ssh's option parser gives it any special meaning.
func IsAddress(s string) bool {
	if hostName.MatchString(s) {
		return true
	}
	ip, err := netip.ParseAddr(s)
	return err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone()))
}

// IsUser is like [IsAddress], for a user name.
// It accepts DOMAIN\NAME, which must be quoted for a shell or the shell drops the backslash.
func IsUser(s string) bool { return userName.MatchString(s) }

// DefaultPort is the SSH port of a host that has none set.
const DefaultPort = 22

// Port returns the SSH port that a setting means. Zero means that it is not set.
func Port(setting int) int { return cmp.Or(setting, DefaultPort) }
