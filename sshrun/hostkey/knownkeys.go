package hostkey

import (
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/netname"
)

// knownKeys are what known_hosts says about one host.
type knownKeys struct {
	knownHosts *KnownHosts
	// names holds the host's name with its port and, if the port is not 22, its name alone.
	names []string

	// listed are the keys for the host's address and port.
	listed []ssh.PublicKey
	// trusted are the listed keys or, if there are none, the keys for port 22, as in OpenSSH.
	trusted     []ssh.PublicKey
	authorities []ssh.PublicKey
	// partial is set while there are hashed lines that have not been tried.
	partial bool
}

func findKnownKeys(known *KnownHosts, host string, port int) knownKeys {
	if known == nil {
		return knownKeys{}
	}
	names := slices.Compact([]string{knownName(host, port), knownName(host, netname.DefaultPort)})
	k := knownKeys{knownHosts: known, names: names, partial: true}
	if known.hashed.cheapToSearch() {
		k.searchAll()
	} else {
		k.reload()
	}
	return k
}

// reload copies what the searches so far have found for the host.
func (k *knownKeys) reload() {
	k.listed, k.authorities = k.knownHosts.lookup(k.names[0])
	k.trusted = k.listed
	if len(k.listed) == 0 && len(k.names) > 1 {
		keys, authorities := k.knownHosts.lookup(k.names[1])
		k.trusted = keys
		k.authorities = append(k.authorities, authorities...)
	}
}

// findKey reports whether a line lists key for the host's own port. It is fast, because it tries only the hashed lines
// that have this key. It ignores lines for port 22: they count only if the host's port has no line at all, which only
// searchAll can establish.
func (k *knownKeys) findKey(key ssh.PublicKey) bool {
	if k.partial && !hasKey(k.listed, key) {
		k.knownHosts.searchByKey(key, k.names[:1])
		k.reload()
	}
	return hasKey(k.listed, key)
}

// searchAll tries every hashed line, unless that has been done.
func (k *knownKeys) searchAll() {
	if k.partial {
		k.knownHosts.searchByName(k.names)
		k.reload()
		k.partial = false
	}
}

func keyTypes(keys []ssh.PublicKey) []string {
	types := make([]string, len(keys))
	for i, key := range keys {
		types[i] = key.Type()
	}
	return types
}
