package hostkey

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

const hashPrefix = "|1|"

// A nameHash is a host's name as HashKnownHosts writes it: |1|SALT|HMAC.
type nameHash struct{ salt, sum []byte }

// parseHash parses a hashed name. If s is damaged, the result matches no name.
func parseHash(s string) (h nameHash) {
	salt, sum, _ := strings.Cut(strings.TrimPrefix(s, hashPrefix), "|")
	h.salt, _ = base64.StdEncoding.DecodeString(salt)
	h.sum, _ = base64.StdEncoding.DecodeString(sum)
	return h
}

func (h nameHash) matches(name string) bool {
	mac := hmac.New(sha1.New, h.salt)
	mac.Write([]byte(name))
	return hmac.Equal(mac.Sum(nil), h.sum)
}

// hashedLines are the lines of known_hosts whose names are hashed.
//
// Each line has its own salt, so a search by name costs one HMAC per line, and a fleet would cost hosts times lines. A
// search by the key that a host presents is cheaper: it tries only the lines that have that key.
type hashedLines struct {
	all   []*hashedLine
	byKey map[string][]*hashedLine
	// countByType counts the keys of each type, and mostCommonType is the type with the most.
	countByType    map[string]int
	mostCommonType string
}

type hashedLine struct {
	hash nameHash
	key  ssh.PublicKey
	// found is set once the line's name is known, so that no later search tries it again.
	found atomic.Bool
}

func (h *hashedLines) add(hash string, key ssh.PublicKey) {
	if h.byKey == nil {
		h.byKey = map[string][]*hashedLine{}
		h.countByType = map[string]int{}
	}
	line := &hashedLine{hash: parseHash(hash), key: key}
	blob := string(key.Marshal())
	h.all = append(h.all, line)
	h.byKey[blob] = append(h.byKey[blob], line)
	h.countByType[key.Type()]++
	if h.countByType[key.Type()] > h.countByType[h.mostCommonType] {
		h.mostCommonType = key.Type()
	}
}

// cheapToSearch reports whether there are so few lines that a search by name costs less than a login.
func (h *hashedLines) cheapToSearch() bool { return len(h.all) <= 100 }

// searchByName indexes every hashed line that matches one of the names.
func (k *KnownHosts) searchByName(names []string) {
	for _, line := range k.hashed.all {
		k.tryLine(line, names)
	}
}

// searchByKey indexes the first hashed line that has the key and matches one of the names.
func (k *KnownHosts) searchByKey(key ssh.PublicKey, names []string) {
	for _, line := range k.hashed.byKey[string(key.Marshal())] {
		if k.tryLine(line, names) {
			return
		}
	}
}

// tryLine adds a hashed line to byName if it matches one of the names, and reports whether it did so.
func (k *KnownHosts) tryLine(line *hashedLine, names []string) bool {
	for _, name := range names {
		if !line.found.Load() && line.hash.matches(name) {
			k.addKey(name, line.key)
			line.found.Store(true)
			return true
		}
	}
	return false
}
