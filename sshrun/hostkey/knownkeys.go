package hostkey

import (
	"slices"

	"golang.org/x/crypto/ssh"
)

// knownKeys are what known_hosts says about one host.
type knownKeys struct {
	known *KnownHosts
	// names are the host's name with its port and, if that is not 22, its name alone.
	names []string

	listed      []ssh.PublicKey // for this address and port
	vouching    []ssh.PublicKey // those, or else the ones listed for port 22, as in OpenSSH
	authorities []ssh.PublicKey
	// partial is set while there are hashed lines that have not been tried.
	partial bool
}

func findKnownKeys(known *KnownHosts, host string, port int) knownKeys {
	if known == nil {
		return knownKeys{}
	}
	l := knownKeys{known: known, names: slices.Compact([]string{knownName(host, port), knownName(host, 22)}), partial: true}
	if known.hashed.few() {
		l.complete()
	} else {
		l.read()
	}
	return l
}

func (l *knownKeys) read() {
	l.listed, l.authorities = l.known.lookup(l.names[0])
	l.vouching = l.listed
	if len(l.listed) == 0 && len(l.names) > 1 {
		keys, authorities := l.known.lookup(l.names[1])
		l.vouching = keys
		l.authorities = append(l.authorities, authorities...)
	}
}

// findKey is the quick search, for a line with the key that the host shows. It reports whether there
// is one for the host's own port. It ignores lines for port 22: those count only if the host's port has
// no line at all, and only the full search can show that.
func (l *knownKeys) findKey(key ssh.PublicKey) bool {
	if l.partial && !hasKey(l.listed, key) {
		l.known.searchByKey(key, l.names[:1])
		l.read()
	}
	return hasKey(l.listed, key)
}

// complete is the full search.
func (l *knownKeys) complete() {
	if l.partial {
		l.known.searchByName(l.names)
		l.read()
		l.partial = false
	}
}

func keyTypes(keys []ssh.PublicKey) []string {
	types := make([]string, len(keys))
	for i, key := range keys {
		types[i] = key.Type()
	}
	return types
}
