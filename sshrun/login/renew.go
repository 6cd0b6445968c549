package login

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// A renewer keeps an identity's credentials up to date. Short-lived certificates, and often their keys,
// are replaced on disk or in the agent while a run lasts.
type renewer struct {
	keyring  *Keyring
	identity Identity

	// The fields below are guarded by keyring.mu.
	credentials Credentials
	// version changes when a file or the agent's list of keys does.
	version string
	// hadCertificate stays set, because an agent may have none for a moment while it is renewed.
	hadCertificate bool
}

func (r *renewer) current() Credentials {
	asked := time.Now()
	r.keyring.mu.Lock()
	defer r.keyring.mu.Unlock()
	isCertified := func(key Key) bool { return key.certificate() != nil }
	r.hadCertificate = r.hadCertificate || slices.ContainsFunc(r.credentials.Keys, isCertified)
	if r.hadCertificate {
		r.keyring.agentFor(r.identity).listAgain(asked)
	}
	version := r.readVersion()
	if version == r.version {
		return r.credentials
	}
	r.version = version
	// A file may be half written, or need a passphrase that cannot be asked for now. The old keys may still work.
	if renewed, err := r.keyring.collect(r.identity, nil); err == nil {
		r.credentials = renewed
	}
	return r.credentials
}

func (r *renewer) readVersion() string {
	id := r.identity
	version := fmt.Sprint(r.keyring.agentFor(id).changes)
	for _, path := range slices.Concat(id.keyFiles(), id.certificateFiles()) {
		version += " " + fileVersion(path)
	}
	return version
}

// fileVersion returns a string that changes when a file is written. It is "" if there is no such file.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano())
}
