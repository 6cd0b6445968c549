package providers

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// PinName returns the name under which the instance's host key is pinned, which is also its HostKeyAlias for ssh.
//
// The ids of EC2 and GCE are unique, and are used as they are. Other drivers' ids
// may repeat, so the name starts with the driver and ends with a digest of the account and the id.
func (in *Instance) PinName() string {
	switch in.Driver {
	case "", "ec2", "gce":
		return in.ID
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", in.Driver, in.Account, in.ID))
	// ssh puts an alias in lower case, and known_hosts gives a meaning to several punctuation marks.
	readable := notInAlias.ReplaceAllString(strings.ToLower(in.Driver+"-"+in.ID), "-")
	return fmt.Sprintf("%.60s-%x", readable, digest[:8])
}

var notInAlias = regexp.MustCompile(`[^a-z0-9._-]+`)
