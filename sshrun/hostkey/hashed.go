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

// parseHash returns a hash of no name if s is damaged.
func parseHash(s string) (h nameHash) {
	salt, sum, _ := strings.Cut(strings.TrimPrefix(s, hashPrefix), "|")
	h.salt, _ = base64.StdEncoding.DecodeString(salt)
	h.sum, _ = base64.StdEncoding.DecodeString(sum)
	return h
}

func (h nameHash) isOf(name string) bool {
	mac := hmac.New(sha1.New, h.salt)
	mac.Write([]byte(name))
	return hmac.Equal(mac.Sum(nil), h.sum)
}

// hashedLines are the lines of known_hosts whose names are hashed.
//
// Each has a salt of its own, so a search by name costs one HMAC for every line, and
// a fleet would cost hosts times lines. A search by the key that a host shows tries only the lines with that key.
type hashedLines struct {
	all   []*hashedLine
	byKey map[string][]*hashedLine
	// ofType counts the keys of each type, and commonest is the type with the most.
	ofType    map[string]int
	commonest string
}

type hashedLine struct {
	nameHash
	key ssh.PublicKey
	// found is set once the line's name is known, so that no later search tries it again.
	found atomic.Bool
}

func (h *hashedLines) add(hash string, key ssh.PublicKey) {
	if h.byKey == nil {
		h.byKey = map[string][]*hashedLine{}
		h.ofType = map[string]int{}
	}
	line := &hashedLine{nameHash: parseHash(hash), key: key}
	blob := string(key.Marshal())
	h.all = append(h.all, line)
	h.byKey[blob] = append(h.byKey[blob], line)
	h.ofType[key.Type()]++
	if h.ofType[key.Type()] > h.ofType[h.commonest] {
		h.commonest = key.Type()
	}
}

// few reports whether a search by name costs less than a login does anyway.
func (h *hashedLines) few() bool { return len(h.all) <= 100 }

// searchByName finds every hashed line of the names.
func (k *KnownHosts) searchByName(names []string) {
	for _, line := range k.hashed.all {
		k.try(line, names)
	}
}

// searchByKey finds a hashed line that lists a key under one of the names.
func (k *KnownHosts) searchByKey(key ssh.PublicKey, names []string) {
	for _, line := range k.hashed.byKey[string(key.Marshal())] {
		if k.try(line, names) {
			return
		}
	}
}

func (k *KnownHosts) try(line *hashedLine, names []string) bool {
	for _, name := range names {
		if !line.found.Load() && line.isOf(name) {
			k.list(name, line.key)
			line.found.Store(true)
			return true
		}
	}
	return false
}
