package sandbox

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Key is an Ed25519 key pair.
type Key struct {
	ssh.Signer
	private ed25519.PrivateKey
}

// NewKey generates a key. It ignores the errors, because neither step can fail for Ed25519.
func NewKey() Key {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(private)
	return Key{signer, private}
}

// PEM returns the private key's file, encrypted if there is a passphrase.
func (k Key) PEM(passphrase string) []byte {
	block, _ := ssh.MarshalPrivateKey(k.private, "")
	if passphrase != "" {
		block, _ = ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(passphrase))
	}
	return pem.EncodeToMemory(block)
}

// Authorized returns the public key as "TYPE BASE64".
func (k Key) Authorized() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.PublicKey())))
}

// Accept returns a function for [Host.Authorize] that lets any user log in with this key.
func (k Key) Accept() func(string, ssh.PublicKey) bool {
	public := k.PublicKey().Marshal()
	return func(_ string, key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), public) }
}
