package hostkey

import (
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Keeper holds pinned host keys in place of a file, as a team's bucket does. It is safe for concurrent use.
type Keeper interface {
	// Load returns all the pins. The caller may change the result.
	Load() (Set, error)
	// Add pins keys under a name unless it has a pin already. It returns the keys that are pinned afterwards.
	Add(name string, keys []string) ([]string, error)
	// Confirm is called when a host has shown the key that is pinned under a name. An error refuses the host.
	Confirm(name string) error
	// Forget drops the pins of the given names, and returns how many of them had one.
	Forget(names []string) (int, error)
}

// OpenKept reads the pins that a keeper holds. where names them in messages.
func OpenKept(where string, k Keeper) (*Pins, error) {
	p := &Pins{path: where, keeper: k}
	return p, p.Refresh()
}

func (p *Pins) refreshFromKeeper() error {
	set, err := p.keeper.Load()
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys = set
	p.names = nil
	return nil
}

// addToKeeper does not hold p.mu while it waits, so that many hosts can share one write.
func (p *Pins) addToKeeper(name string, keys []ssh.PublicKey) ([]ssh.PublicKey, error) {
	if pinned, err := p.Keys(name); len(pinned) > 0 || err != nil {
		return pinned, err
	}
	var texts []string
	for _, key := range keys {
		texts = append(texts, keyText(key))
	}
	pinned, err := p.keeper.Add(name, texts)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.keys[name]) == 0 {
		for _, key := range pinned {
			p.index(name, key)
		}
	}
	return p.parse(name)
}

func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
