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
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

func (d *Doctor) checkState() {
	state := d.Fleet.Store()
	d.Report(Verdict("state", state.Dir(), "pinned host keys and records can be kept", state.Check(), "correct its owner and mode, or set state_dir"))
}

func (d *Doctor) checkAgent() {
	keyring := login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")}
	defer keyring.Close()
	held, _ := keyring.Credentials(login.Identity{}) // it names no file that could fail
	switch {
	case keyring.AgentSocket == "":
		d.Report(Check{"agent", "SSH_AUTH_SOCK", Skipped, "it is not set", ""})
	case len(held.Unusable) > 0: // the hosts may need no agent, which checkLogins shows
		d.Report(Check{"agent", keyring.AgentSocket, Warning, held.Unusable[0], "start ssh-agent, or unset SSH_AUTH_SOCK"})
	default:
		d.Report(Check{"agent", keyring.AgentSocket, OK, english.Plural(len(held.Keys), "key", ""), ""})
	}
}

// checkLogins returns the hosts that have something to log in with.
// It goes one at a time, since it may ask for a passphrase.
func (d *Doctor) checkLogins(ctx context.Context, hosts []*roster.Host) []*roster.Host {
	keyless := map[*roster.Host]bool{}
	for _, group := range alike(hosts, func(h *roster.Host) string {
		return fmt.Sprintf("%q %t %t %t %q", h.PrivateKey, h.Password != "", h.InstanceConnect, h.SSHConfig, h.SSHOptions)
	}) {
		credentials, err := d.Fleet.Credentials(ctx, group[0])
		var offered []string
		for _, key := range credentials.Keys {
			offered = append(offered, key.Label)
		}
		if credentials.Password != "" {
			offered = append(offered, "a password")
		}
		if err == nil && len(offered) == 0 {
			err = errors.New(strings.Join(append([]string{"there is no key or password to offer"}, credentials.Unusable...), "; "))
		}
		if ctx.Err() == nil {
			d.Report(Verdict("login", names(group), "offers "+strings.Join(offered, ", "), err, "set private_key to a key that loads, or add one to an agent with ssh-add"))
		}
		for _, h := range group {
			keyless[h] = err != nil
		}
	}
	return slices.DeleteFunc(hosts, func(h *roster.Host) bool { return keyless[h] })
}

// names is short enough for one line.
func names(hosts []*roster.Host) string {
	if folded := target.Fold(roster.Names(hosts)); len(folded) <= 40 || len(hosts) == 1 {
		return folded
	}
	return fmt.Sprintf("%s and %d more", target.Fold(roster.Names(hosts[:1])), len(hosts)-1)
}
