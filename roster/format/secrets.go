package format

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

// HoldsSecret reports whether a roster of the hosts would hold a password, or a secret from the environment.
func HoldsSecret(f Format, hosts []*roster.Host) bool {
	return slices.ContainsFunc(hosts, func(h *roster.Host) bool {
		switch {
		case h.HasSecretOptions():
			return true
		case f == Salt:
			return h.Password != "" || h.KeyPassphrase != "" || hasSecret(h.Salt)
		case f == Ansible:
			return h.Password != "" || hasSecret(h.Vars)
		case f == JSON:
			return hasSecret(withoutSecrets(h.Vars, func(string) {}))
		}
		return false
	})
}

func hasSecret(d *tree.Node) bool { return len(d.Secrets()) > 0 }
