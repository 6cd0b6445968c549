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
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/sshrun/internal/fileversion"
)

// A Keyring loads each private key once, asking for its passphrase if necessary.
// Call Credentials before dialing, and Close after the run.
type Keyring struct {
	// AgentSocket is the path of an SSH agent, or "".
	AgentSocket string
	// Prompt asks for a passphrase. It is nil if there is no terminal to ask on.
	Prompt func(question string) (string, error)

	mu     sync.Mutex
	files  map[string]loadedKey
	agents map[string]*keyAgent // by socket
}

type loadedKey struct {
	signer  ssh.Signer
	err     error
	agent   *keyAgent // the agent that was searched for the key
	version fileversion.Version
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
	// Certificates are offered with the keys that they certify, as is any FILE-cert.pub. The key may be in the agent.
	Certificates []string
	Passphrase   string
	Password     string
	// NoAgent leaves out the agent's keys, except a key that is used in place of a file that cannot be read.
	NoAgent bool
	// Agent, if not nil, replaces the Keyring's AgentSocket.
	Agent *string
}

func (id Identity) keyFiles() []string { return slices.Concat(id.Files, id.Preferred, id.Optional) }

func (id Identity) certificateFiles() []string {
	files := slices.Clone(id.Certificates)
	for _, path := range id.keyFiles() {
		files = append(files, path+certificateSuffix)
	}
	return files
}

const certificateSuffix = "-cert.pub"

var errEncrypted = errors.New("it is encrypted and there is no terminal to ask on; add it to an agent with ssh-add")

// Credentials loads an identity's keys. Each login with them looks whether a key or a certificate has been replaced.
func (k *Keyring) Credentials(id Identity) (Credentials, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := &renewer{keyring: k, identity: id}
	r.version = r.readVersion()
	var err error
	r.credentials, err = k.collect(id, k.Prompt)
	credentials := r.credentials
	credentials.renew = r.current
	return credentials, err
}

// collect loads an identity's keys as they are now. prompt may be nil. The caller must hold k.mu.
func (k *Keyring) collect(id Identity, prompt prompting.Func) (Credentials, error) {
	c := Credentials{Password: id.Password}
	agent := k.agentFor(id)
	add := func(key Key) {
		isDuplicate := func(other Key) bool { return sameKey(other.PublicKey(), key.PublicKey()) }
		if !slices.ContainsFunc(c.Keys, isDuplicate) {
			c.Keys = append(c.Keys, key)
		}
	}
	addCertificate := func(file string, signer ssh.Signer) {
		cert, ok := readPublicKey(file).(*ssh.Certificate)
		if !ok {
			return
		}
		if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
			add(Key{Signer: certified, Label: file})
		}
	}
	addFile := func(path string, prompt prompting.Func) error {
		signer, err := k.load(path, id.Passphrase, prompt, agent)
		if err != nil {
			return fmt.Errorf("private key %s: %w", path, err)
		}
		for _, file := range append([]string{path + certificateSuffix}, id.Certificates...) {
			addCertificate(file, signer)
		}
		add(Key{Signer: signer, Label: path})
		return nil
	}
	for _, path := range id.Files {
		if err := addFile(path, prompt); err != nil {
			return c, err
		}
	}
	var firstSkipped error
	for _, path := range id.Preferred {
		if err := addFile(path, prompt); err != nil {
			firstSkipped = cmp.Or(firstSkipped, err)
			c.Unusable = append(c.Unusable, err.Error())
		}
	}
	for _, file := range id.certificateFiles() {
		if !fileversion.Of(file).Exists() {
			continue
		}
		for _, key := range agent.list() {
			addCertificate(file, key.Signer)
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
		if err := addFile(path, nil); errors.Is(err, errEncrypted) {
			encrypted = append(encrypted, path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.Unusable = append(c.Unusable, err.Error())
		}
	}
	for _, path := range encrypted {
		if !c.isEmpty() || addFile(path, prompt) != nil {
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
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, agent := range k.agents {
		agent.close()
	}
}

func (k *Keyring) agentFor(id Identity) *keyAgent {
	socket := *cmp.Or(id.Agent, &k.AgentSocket)
	if k.agents == nil {
		k.agents = map[string]*keyAgent{}
	}
	if k.agents[socket] == nil {
		k.agents[socket] = &keyAgent{socket: socket}
	}
	return k.agents[socket]
}

func (k *Keyring) load(path, passphrase string, prompt prompting.Func, agent *keyAgent) (ssh.Signer, error) {
	if k.files == nil {
		k.files = map[string]loadedKey{}
	}
	key, cached := k.files[path]
	// A key that failed to load may load now, with a passphrase or from another agent.
	canDecrypt := errors.Is(key.err, errEncrypted) && (prompt != nil || passphrase != "")
	hasNewAgent := key.err != nil && key.agent != agent
	version := fileversion.Of(path)
	if !cached || canDecrypt || hasNewAgent || version != key.version {
		key = loadedKey{agent: agent, version: version}
		key.signer, key.err = parseKeyFile(path, passphrase, prompt, agent)
		k.files[path] = key
	}
	return key.signer, key.err
}

func parseKeyFile(path, passphrase string, prompt prompting.Func, agent *keyAgent) (ssh.Signer, error) {
	pem, readErr := os.ReadFile(path)
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		return signer, nil
	}
	// The agent may hold what cannot be read here: a key that is encrypted, on a hardware token, or missing.
	missing, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	public := cmp.Or(readPublicKey(path+".pub"), readPublicKey(path))
	if encrypted && missing.PublicKey != nil {
		public = missing.PublicKey
	}
	if public != nil {
		for _, key := range agent.list() {
			if sameKey(key.PublicKey(), public) {
				return key.Signer, nil
			}
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](readErr); ok {
		return nil, pathErr.Err
	}
	switch {
	case !encrypted:
		return nil, fmt.Errorf("%w; if ssh can use it, add it to an agent with ssh-add", err)
	case passphrase != "":
		return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	case prompt == nil:
		return nil, errEncrypted
	}
	for range 3 {
		passphrase, err = prompt("Passphrase for " + path)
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
