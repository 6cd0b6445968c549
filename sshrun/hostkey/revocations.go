package hostkey

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun/internal/fileversion"
)

// revocations are the keys that known_hosts files mark as @revoked.
type revocations struct {
	files []string

	mu sync.Mutex
	// versions holds the version of each file when it was last read.
	versions []fileversion.Version
	keys     map[string]bool
}

// checkRevoked returns an error if a key is revoked or, for a certificate, if its key or its authority is.
// It rereads the files if one has changed, because a shell or a scheduler may log in days after it started.
func (k *KnownHosts) checkRevoked(presented ssh.PublicKey) error {
	if k == nil {
		return nil
	}
	r := &k.revocations
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.refresh(); err != nil {
		return err
	}
	keys := []ssh.PublicKey{presented}
	if cert, ok := presented.(*ssh.Certificate); ok {
		keys = append(keys, cert.Key, cert.SignatureKey)
	}
	if slices.ContainsFunc(keys, func(key ssh.PublicKey) bool { return r.keys[string(key.Marshal())] }) {
		return fmt.Errorf("the host key %s is revoked in known_hosts", ssh.FingerprintSHA256(plainKey(presented)))
	}
	return nil
}

func (r *revocations) refresh() error {
	for i, file := range r.files {
		if fileversion.Of(file) == r.versions[i] {
			continue
		}
		reloaded, err := LoadKnownHosts(r.files...)
		if err != nil {
			return err
		}
		r.versions = reloaded.revocations.versions
		r.keys = reloaded.revocations.keys
		break
	}
	return nil
}
