package hostkey

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// A Set holds the keys of each name, as "TYPE BASE64".
type Set map[string][]string

// ParseSet reads the content of a file of pins. It skips lines that name no single host, and a last line that was cut short.
func ParseSet(content []byte) (Set, error) {
	const maxLines = 1_000_000
	if bytes.Count(content, []byte("\n")) > maxLines {
		return nil, errors.New("it is past the limit of 1,000,000 lines")
	}
	set := Set{}
	for line := range bytes.Lines(content) {
		name, key := cutPin(line)
		isCutShort := !bytes.HasSuffix(line, []byte("\n")) && isTruncated(line, key)
		if isPinName(name) && !isCutShort {
			set[name] = append(set[name], key)
		}
	}
	return set, nil
}

// Bytes returns the content of a file with the pins.
func (s Set) Bytes() []byte {
	content := []byte(pinsHeader)
	for _, name := range slices.Sorted(maps.Keys(s)) {
		for _, key := range s[name] {
			content = fmt.Appendf(content, "%s %s\n", name, key)
		}
	}
	return content
}

func isPinName(name string) bool { return name != "" && !strings.ContainsAny(name, " \t\r\n,*?!|#@") }
