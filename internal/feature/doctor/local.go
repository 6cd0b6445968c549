package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// This file checks the machine that roster runs on: its state folder, its SSH agent and its keys.

func (d *Doctor) checkState() {
	state := d.Fleet.Store()
	const (
		detail = "pinned host keys and records can be kept"
		fix    = "correct its owner and mode, or set state_dir"
	)
	d.Report(NewCheck("state", state.Dir(), detail, state.Check(), fix))
	if bucket := state.Bucket(); bucket != nil {
		d.checkBucket(bucket)
	}
}

func (d *Doctor) checkBucket(bucket *backend.Bucket) {
	errs := bucket.Check()
	for _, err := range errs {
		d.Report(NewCheck("bucket", bucket.URL.String(), "", err, "check the option state, and the bucket's service"))
	}
	if len(errs) == 0 {
		d.Report(passed("bucket", bucket.URL.String(), "objects can be listed, read, written on a condition, and deleted"))
	}
}

func (d *Doctor) checkAgent() {
	keyring := login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")}
	defer keyring.Close()
	held, _ := keyring.Credentials(login.Identity{}) // only a key file can cause an error, and none is named
	switch {
	case keyring.AgentSocket == "":
		d.Report(skipped("agent", "SSH_AUTH_SOCK", "it is not set"))
	case len(held.Unusable) > 0: // only a warning: checkLogins shows whether any host needs the agent
		d.Report(warning("agent", keyring.AgentSocket, held.Unusable[0], "start ssh-agent, or unset SSH_AUTH_SOCK"))
	default:
		d.Report(passed("agent", keyring.AgentSocket, english.Plural(len(held.Keys), "key", "")))
	}
}

// checkLogins returns the hosts that have a key or a password to log in with.
// It checks one group of hosts at a time, because loading a key may prompt for a passphrase.
func (d *Doctor) checkLogins(ctx context.Context, hosts []*roster.Host) []*roster.Host {
	noCredentials := map[*roster.Host]bool{}
	for _, group := range groupBy(hosts, credentialsKey) {
		offered, err := d.offeredCredentials(ctx, group[0])
		if ctx.Err() == nil {
			const fix = "set private_key to a key that loads, or add one to an agent with ssh-add"
			d.Report(NewCheck("login", shortNames(group), "offers "+strings.Join(offered, ", "), err, fix))
		}
		for _, h := range group {
			noCredentials[h] = err != nil
		}
	}
	return slices.DeleteFunc(hosts, func(h *roster.Host) bool { return noCredentials[h] })
}

// credentialsKey is equal for hosts that log in with the same credentials.
func credentialsKey(h *roster.Host) string {
	return fmt.Sprintf("%q %t %t %t %q", h.PrivateKey, h.Password != "", h.InstanceConnect, h.SSHConfig, h.SSHOptions)
}

// offeredCredentials describes each key and password that a login to a host would offer. Having none is an error.
func (d *Doctor) offeredCredentials(ctx context.Context, h *roster.Host) ([]string, error) {
	credentials, err := d.Fleet.Credentials(ctx, h)
	if err != nil {
		return nil, err
	}
	var offered []string
	for _, key := range credentials.Keys {
		offered = append(offered, key.Label)
	}
	if credentials.Password != "" {
		offered = append(offered, "a password")
	}
	if len(offered) == 0 {
		reasons := append([]string{"there is no key or password to offer"}, credentials.Unusable...)
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	return offered, nil
}

// shortNames names hosts in a form that is short enough for one line of the report.
func shortNames(hosts []*roster.Host) string {
	if folded := target.Fold(roster.Names(hosts)); len(folded) <= 40 || len(hosts) == 1 {
		return folded
	}
	return fmt.Sprintf("%s and %d more", target.Fold(roster.Names(hosts[:1])), len(hosts)-1)
}
