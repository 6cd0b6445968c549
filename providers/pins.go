package providers

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// PinName returns the name under which the instance's host key is pinned, which is also its HostKeyAlias for ssh.
//
// EC2 and GCE ids are globally unique, so they are used unchanged. Another driver's ids may repeat across drivers or
// accounts, so its names start with the driver and end with a digest of the driver, the account and the id.
func (in *Instance) PinName() string {
	switch in.Driver {
	case "", "ec2", "gce":
		return in.ID
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", in.Driver, in.Account, in.ID))
	// ssh converts an alias to lower case, and several punctuation marks are special in known_hosts.
	readable := invalidAliasChars.ReplaceAllString(strings.ToLower(in.Driver+"-"+in.ID), "-")
	return fmt.Sprintf("%.60s-%x", readable, digest[:8])
}

var invalidAliasChars = regexp.MustCompile(`[^a-z0-9._-]+`)
