package login

import (
	"fmt"
	"os"
	"slices"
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
}

func (r *renewer) current() Credentials {
	r.keyring.mu.Lock()
	defer r.keyring.mu.Unlock()
	if slices.ContainsFunc(r.credentials.Keys, func(key Key) bool { return key.certificate() != nil }) {
		r.keyring.agentFor(r.identity).listAgain()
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
