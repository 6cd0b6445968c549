package connect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/sshrun/login"
)

// LoadKeys reads the keys of the targets and of their jump hosts, and asks for any
// passphrase now, before a server's login timer can be running. It returns the
// first error. A target whose keys failed is unreachable if it is dialled anyway.
func (c *Connector) LoadKeys(targets []*login.Target) (first error) {
	c.planning.Lock()
	defer c.planning.Unlock()
	c.keyring.Prompt = c.Prompt
	loaded := map[string]login.Credentials{}
	for _, t := range c.keylessAmong(targets) {
		identity := c.keyless[t]
		key := cacheKey(identity)
		credentials, ok := loaded[key]
		if !ok {
			var err error
			credentials, err = c.keyring.Credentials(identity)
			if err != nil {
				c.fail(t, err)
				// The run will most likely be refused, so there is no point in asking for more.
				first = cmp.Or(first, fmt.Errorf("%s: %w", t.Name, err))
				c.keyring.Prompt = nil
				continue
			}
			loaded[key] = credentials
		}
		if pushed := t.Credentials.Keys; pushed != nil {
			credentials.Keys = slices.Concat(pushed, credentials.Keys)
		}
		t.Credentials = credentials
		delete(c.keyless, t)
	}
	return first
}

// cacheKey is the same for identities that give the same credentials.
func cacheKey(id login.Identity) string {
	agent := "default"
	if id.Agent != nil {
		agent = "at " + *id.Agent
		id.Agent = nil
	}
	return fmt.Sprintf("%q %#v", agent, id)
}

// fail makes t unreachable. No later plan reuses a target, since any of them may lead through t.
func (c *Connector) fail(t *login.Target, err error) {
	t.BeforeLogin = func(context.Context, string) error { return err }
	delete(c.keyless, t)
	clear(c.targets)
	clear(c.gateways)
}

// keylessAmong returns those of the targets and their jump hosts that have no keys yet.
func (c *Connector) keylessAmong(targets []*login.Target) []*login.Target {
	var keyless []*login.Target
	seen := map[*login.Target]bool{}
	var visit func(targets []*login.Target)
	visit = func(targets []*login.Target) {
		for _, t := range targets {
			if seen[t] {
				continue
			}
			seen[t] = true
			visit(t.Jumps)
			if _, waiting := c.keyless[t]; waiting {
				keyless = append(keyless, t)
			}
		}
	}
	visit(targets)
	// Named keys go first, so that they are unlocked by the time a gateway borrows them.
	named := func(t *login.Target) int { return len(c.keyless[t].Files) + len(c.keyless[t].Preferred) }
	slices.SortStableFunc(keyless, func(a, b *login.Target) int { return named(b) - named(a) })
	return keyless
}

func sshFile(name string) string { return paths.Abs("~/.ssh/" + name) }

func defaultKeys() []string {
	return []string{sshFile("id_ed25519"), sshFile("id_ecdsa"), sshFile("id_rsa")}
}
