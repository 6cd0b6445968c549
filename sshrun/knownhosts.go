package sshrun

import (
	"bytes"
	"errors"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// KnownHosts is a set of OpenSSH known_hosts files, read once and never written. Nil is an empty set.
type KnownHosts struct {
	dbs     []*knownhosts.HostKeyDB
	revoked map[string]bool
}

// LoadKnownHosts reads those of the files that exist.
func LoadKnownHosts(files ...string) (*KnownHosts, error) {
	k := &KnownHosts{revoked: map[string]bool{}}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// The library finds a revocation only by a scan of every line, for each host.
		valid := false
		for line := range bytes.Lines(content) {
			if revocation := bytes.Contains(line, []byte("@revoked")); revocation || !valid {
				marker, _, key, _, _, err := ssh.ParseKnownHosts(line)
				if valid = valid || err == nil; marker == "revoked" {
					k.revoked[string(key.Marshal())] = true
				}
			}
		}
		if !valid {
			continue // ssh passes over lines that it cannot read
		}
		db, err := knownhosts.NewDB(file)
		if err != nil {
			return nil, err
		}
		k.dbs = append(k.dbs, db)
	}
	return k, nil
}

func (k *KnownHosts) isRevoked(key ssh.PublicKey) bool {
	if cert, ok := key.(*ssh.Certificate); ok && (k.isRevoked(cert.Key) || k.isRevoked(cert.SignatureKey)) {
		return true
	}
	return k != nil && k.revoked[string(key.Marshal())]
}

// lookup returns the keys and the certificate authorities listed for a host.
func (k *KnownHosts) lookup(host string, port int) (keys, authorities []ssh.PublicKey) {
	if k == nil {
		return nil, nil
	}
	for _, db := range k.dbs {
		// ssh writes names in lower case, and the library compares them exactly.
		for _, key := range db.HostKeys(net.JoinHostPort(strings.ToLower(host), strconv.Itoa(port))) {
			if key.Cert {
				authorities = append(authorities, key.PublicKey)
			} else {
				keys = append(keys, key.PublicKey)
			}
		}
	}
	return keys, authorities
}
