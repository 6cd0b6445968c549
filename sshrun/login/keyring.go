package login

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/crypto/ssh"
)

// A Keyring loads each private key once, asking for its passphrase if necessary.
// Use it from one goroutine before dialing, and close it after the run.
type Keyring struct {
	// AgentSocket is the path of an SSH agent, or "".
	AgentSocket string
	// Prompt asks for a passphrase. It is nil if there is no terminal to ask on.
	Prompt func(question string) (string, error)

	files  map[string]loadedKey
	agents map[string]*keyAgent // by socket
}

type loadedKey struct {
	signer ssh.Signer
	err    error
	agent  *keyAgent // the agent that was searched for the key
}

// An Identity says which keys a login should offer.
type Identity struct {
	// Files must load. They are offered first, so that an agent's other keys cannot use up the server's MaxAuthTries.
	Files []string
	// Preferred files are offered next. As in ssh, a file that cannot be loaded is skipped, provided that there is
	// something else to offer.
	Preferred []string
	// Optional files are offered after the agent's keys, if they exist.
	Optional []string
	// Certificates are offered with the keys that they certify, as is any FILE-cert.pub.
	Certificates []string
	Passphrase   string
	Password     string
	// NoAgent leaves out the agent's keys, except a key that is used in place of a file that cannot be read.
	NoAgent bool
	// Agent, if not nil, replaces the Keyring's AgentSocket.
	Agent *string
}

var errEncrypted = errors.New("it is encrypted and there is no terminal to ask on; add it to an agent with ssh-add")

// Credentials loads an identity's keys.
func (k *Keyring) Credentials(id Identity) (Credentials, error) {
	c := Credentials{Password: id.Password}
	agent := k.agentAt(*cmp.Or(id.Agent, &k.AgentSocket))
	add := func(key Key) {
		isDuplicate := func(other Key) bool { return sameKey(other.PublicKey(), key.PublicKey()) }
		if !slices.ContainsFunc(c.Keys, isDuplicate) {
			c.Keys = append(c.Keys, key)
		}
	}
	addFile := func(path string, mayPrompt bool) error {
		signer, err := k.load(path, id.Passphrase, mayPrompt, agent)
		if err != nil {
			return fmt.Errorf("private key %s: %w", path, err)
		}
		for _, file := range append([]string{path + "-cert.pub"}, id.Certificates...) {
			cert, ok := readPublicKey(file).(*ssh.Certificate)
			if !ok {
				continue
			}
			if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
				add(Key{certified, file})
			}
		}
		add(Key{signer, path})
		return nil
	}
	for _, path := range id.Files {
		if err := addFile(path, true); err != nil {
			return c, err
		}
	}
	var firstSkipped error
	for _, path := range id.Preferred {
		if err := addFile(path, true); err != nil {
			firstSkipped = cmp.Or(firstSkipped, err)
			c.Unusable = append(c.Unusable, err.Error())
		}
	}
	if !id.NoAgent {
		for _, key := range agent.list() {
			add(key)
		}
		if agent.err != nil {
			c.Unusable = append(c.Unusable, "the agent did not answer: "+agent.err.Error())
		}
	}
	// A passphrase is worth asking for only if there is nothing else to offer.
	var encrypted []string
	for _, path := range id.Optional {
		if err := addFile(path, false); errors.Is(err, errEncrypted) {
			encrypted = append(encrypted, path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.Unusable = append(c.Unusable, err.Error())
		}
	}
	for _, path := range encrypted {
		if !c.isEmpty() || addFile(path, true) != nil {
			c.Unusable = append(c.Unusable, path+" is encrypted: name it as the key, or add it to an agent")
		}
	}
	if c.isEmpty() {
		return c, firstSkipped
	}
	return c, nil
}

// Close disconnects from the agents.
func (k *Keyring) Close() {
	for _, agent := range k.agents {
		agent.close()
	}
}

func (k *Keyring) agentAt(socket string) *keyAgent {
	if k.agents == nil {
		k.agents = map[string]*keyAgent{}
	}
	if k.agents[socket] == nil {
		k.agents[socket] = &keyAgent{socket: socket}
	}
	return k.agents[socket]
}

func (k *Keyring) load(path, passphrase string, mayPrompt bool, agent *keyAgent) (ssh.Signer, error) {
	if k.files == nil {
		k.files = map[string]loadedKey{}
	}
	key, cached := k.files[path]
	// A key that failed to load may load now, with a passphrase or from another agent.
	canDecrypt := errors.Is(key.err, errEncrypted) && (mayPrompt || passphrase != "")
	hasNewAgent := key.err != nil && key.agent != agent
	if !cached || canDecrypt || hasNewAgent {
		key = loadedKey{agent: agent}
		key.signer, key.err = k.parse(path, passphrase, mayPrompt, agent)
		k.files[path] = key
	}
	return key.signer, key.err
}

func (k *Keyring) parse(path, passphrase string, mayPrompt bool, agent *keyAgent) (ssh.Signer, error) {
	pem, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		return signer, nil
	}
	// The agent may hold what cannot be read here: an encrypted key, or one on a hardware token.
	missing, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	public := cmp.Or(readPublicKey(path+".pub"), readPublicKey(path))
	if encrypted && missing.PublicKey != nil {
		public = missing.PublicKey
	}
	for _, key := range agent.list() {
		if public != nil && sameKey(key.PublicKey(), public) {
			return key.Signer, nil
		}
	}
	switch {
	case !encrypted:
		return nil, fmt.Errorf("%w; if ssh can use it, add it to an agent with ssh-add", err)
	case passphrase != "":
		return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	case !mayPrompt || k.Prompt == nil:
		return nil, errEncrypted
	}
	for range 3 {
		passphrase, err = k.Prompt("Passphrase for " + path)
		if err != nil {
			return nil, err
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
	}
	return nil, errors.New("wrong passphrase")
}

// readPublicKey returns nil if the file is missing or holds no public key.
func readPublicKey(path string) ssh.PublicKey {
	content, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
