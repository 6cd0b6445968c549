package connect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/sshrun/login"
)

// LoadKeys reads the private keys of the targets and of their jump hosts. It asks for any passphrase now,
// so that a server's login timeout cannot expire while the user types. It returns the first error.
// If a target's keys could not be loaded and it is dialed anyway, it is unreachable.
func (c *Connector) LoadKeys(targets []*login.Target) (firstErr error) {
	c.planMu.Lock()
	defer c.planMu.Unlock()
	c.keyring.Prompt = c.options.Prompt
	loaded := map[string]login.Credentials{}
	for _, t := range c.targetsWithoutKeys(targets) {
		identity := c.keysToLoad[t]
		key := credentialsCacheKey(identity)
		credentials, ok := loaded[key]
		if !ok {
			var err error
			credentials, err = c.keyring.Credentials(identity)
			if err != nil {
				c.makeUnreachable(t, err)
				firstErr = cmp.Or(firstErr, fmt.Errorf("%s: %w", t.Name, err))
				// The run will most likely not start, so do not ask for any more passphrases.
				c.keyring.Prompt = nil
				continue
			}
			loaded[key] = credentials
		}
		t.Credentials = credentials.After(t.Credentials.Keys) // after any that are pushed to the instance
		delete(c.keysToLoad, t)
	}
	return firstErr
}

// credentialsCacheKey returns a string that is equal for identities that yield the same credentials.
func credentialsCacheKey(id login.Identity) string {
	agent := "default"
	if id.Agent != nil {
		agent = "at " + *id.Agent
		id.Agent = nil
	}
	return fmt.Sprintf("%q %#v", agent, id)
}

// makeUnreachable makes every login to t fail with err.
// It also clears the cached targets, because any of them may use t as a jump host.
func (c *Connector) makeUnreachable(t *login.Target, err error) {
	t.BeforeLogin = func(context.Context, string) error { return err }
	delete(c.keysToLoad, t)
	clear(c.targets)
	clear(c.gateways)
}

// targetsWithoutKeys returns the targets, including jump hosts, whose keys have not been loaded yet.
func (c *Connector) targetsWithoutKeys(targets []*login.Target) []*login.Target {
	var found []*login.Target
	seen := map[*login.Target]bool{}
	var visit func(targets []*login.Target)
	visit = func(targets []*login.Target) {
		for _, t := range targets {
			if seen[t] {
				continue
			}
			seen[t] = true
			visit(t.Jumps)
			if _, ok := c.keysToLoad[t]; ok {
				found = append(found, t)
			}
		}
	}
	visit(targets)
	// Targets with configured key files go first, so that those keys are unlocked before a gateway inherits them.
	configuredKeys := func(t *login.Target) int { return len(c.keysToLoad[t].Files) + len(c.keysToLoad[t].Preferred) }
	slices.SortStableFunc(found, func(a, b *login.Target) int { return configuredKeys(b) - configuredKeys(a) })
	return found
}

func sshFile(name string) string { return paths.Abs("~/.ssh/" + name) }

func defaultKeys() []string {
	return []string{sshFile("id_ed25519"), sshFile("id_ecdsa"), sshFile("id_rsa")}
}
