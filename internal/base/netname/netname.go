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
