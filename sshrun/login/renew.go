package login

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/sshrun/internal/fileversion"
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
		version += fmt.Sprint(fileversion.Of(path))
	}
	return version
}
