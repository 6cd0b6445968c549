package sshrun

import (
	"slices"

	"golang.org/x/crypto/ssh"
)

// A listing is what known_hosts says about one host.
type listing struct {
	known *KnownHosts
	// names are the host's name with its port and, if that is not 22, its name alone.
	names []string

	listed      []ssh.PublicKey // for this address and port
	vouching    []ssh.PublicKey // those, or else the ones listed for port 22, as in OpenSSH
	authorities []ssh.PublicKey
	// partial is set while there are hashed lines that have not been tried.
	partial bool
}

func newListing(known *KnownHosts, host string, port int) listing {
	if known == nil {
		return listing{}
	}
	l := listing{known: known, names: slices.Compact([]string{knownName(host, port), knownName(host, 22)}), partial: true}
	if known.hashed.few() {
		l.complete()
	} else {
		l.read()
	}
	return l
}

func (l *listing) read() {
	l.listed, l.authorities = l.known.lookup(l.names[0])
	l.vouching = l.listed
	if len(l.listed) == 0 && len(l.names) > 1 {
		keys, authorities := l.known.lookup(l.names[1])
		l.vouching, l.authorities = keys, append(l.authorities, authorities...)
	}
}

// findKey is the quick search, for a line with the key that the host shows. It reports whether the host
// has one under its own port. A line for port 22 counts only if the port has none, which takes the full search to tell.
func (l *listing) findKey(key ssh.PublicKey) bool {
	if l.partial && !hasKey(l.listed, key) {
		l.known.searchByKey(key, l.names[:1])
		l.read()
	}
	return hasKey(l.listed, key)
}

// complete is the full search.
func (l *listing) complete() {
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
