package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/connect"
	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/sshopt"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) hostkeysCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "hostkeys [TARGET]",
		Short: "Pin the host keys that the cloud publishes, or forget pins",
		Long: `Pin the host keys that instances publish in their EC2 console output or GCE guest
attributes, so that even the first login is verified. No host is dialled. A
published key that differs from a pin is reported, and never replaces it.`,
		Example: `  roster hostkeys
  roster hostkeys --forget web-7`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if forget && len(args) == 0 {
				return errors.New("--forget needs a target; write '*' for every host")
			}
			q, err := a.begin(cmd, args)
			if err != nil {
				return err
			}
			pins, err := sshrun.OpenPins(a.pins)
			if err != nil {
				return err
			}
			if forget {
				return a.forgetPins(cmd, q, pins)
			}
			return a.pinPublished(cmd.Context(), q, pins)
		},
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "drop the pins of the target's hosts")
	return cmd
}

func (a *app) forgetPins(cmd *cobra.Command, q query, pins *sshrun.Pins) error {
	result, err := a.find(cmd.Context(), q)
	if err != nil {
		return err
	}
	// Gateways and instances that are gone are in no inventory, so a pin's own name selects it too.
	var names []string
	for _, literal := range result.Unmatched {
		t := &sshrun.Target{Address: literal}
		if chain, err := sshopt.ParseGateways(literal); err == nil {
			t.Address, t.Port = chain[0].Host, chain[0].Port
		}
		if keys, err := pins.Keys(t.PinName()); len(keys) > 0 || err != nil {
			names = append(names, t.PinName())
		}
	}
	var machines []*roster.Host
	for _, h := range slices.Concat(result.Hosts, result.Stopped) {
		if h.Instance != nil {
			names = append(names, h.Instance.ID)
		} else {
			machines = append(machines, h)
		}
	}
	l, err := a.planLogins(cmd, machines, "")
	if err != nil {
		return err
	}
	for _, task := range l.tasks {
		names = append(names, task.Target.PinName())
	}
	if len(names) == 0 {
		return noHosts(result.Selection, q)
	}
	forgotten, err := pins.Forget(cmd.Context(), names...)
	if err == nil {
		a.log.Info("forgot the pins of " + english.Plural(forgotten, "host", ""))
	}
	return err
}

type pinOutcome struct {
	status, detail string
	exit           int
}

func (a *app) pinPublished(ctx context.Context, q query, pins *sshrun.Pins) error {
	sel, err := a.findSome(ctx, q)
	if err != nil {
		return err
	}
	outcomes := make([]pinOutcome, len(sel.Hosts))
	var group errgroup.Group
	group.SetLimit(10) // one call for each instance, within the clouds' rate limits
	for i, h := range sel.Hosts {
		group.Go(func() error {
			outcomes[i] = a.pinHost(ctx, h, pins)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t, status := console.NewTable(a.stdout, "NAME", "STATUS", "KEY"), exitOK
	for i, o := range outcomes {
		t.Row(sel.Hosts[i].Name, o.status, o.detail)
		if status != exitFailed && o.exit != exitOK {
			status = o.exit
		}
	}
	return withStatus(status, t.Flush())
}

func (a *app) pinHost(ctx context.Context, h *roster.Host, pins *sshrun.Pins) pinOutcome {
	provider, _ := a.fleet.Provider(h.Source)
	publisher, ok := provider.(providers.HostKeyPublisher)
	if !ok {
		return pinOutcome{status: "none", detail: "there is no cloud to ask"}
	}
	ctx, cancel := context.WithTimeout(ctx, a.options.DiscoveryTimeout)
	defer cancel()
	published, err := connect.PublishedKeys(ctx, publisher, h.Instance)
	if err != nil {
		return pinOutcome{"error", err.Error(), exitDiscovery}
	}
	if len(published) == 0 {
		return pinOutcome{status: "none", detail: "the instance publishes none"}
	}
	before, _ := pins.Keys(h.Instance.ID) // Add reports a damaged pin
	pinned, err := pins.Add(ctx, h.Instance.ID, published...)
	if err != nil {
		return pinOutcome{"error", err.Error(), exitFailed}
	}
	for _, key := range pinned {
		fingerprint := ssh.FingerprintSHA256(key)
		if !slices.ContainsFunc(published, func(p ssh.PublicKey) bool { return ssh.FingerprintSHA256(p) == fingerprint }) {
			return pinOutcome{"differs", fmt.Sprintf("%s is pinned and stays; the cloud publishes %s", fingerprint, ssh.FingerprintSHA256(published[0])), exitFailed}
		}
	}
	if len(before) > 0 {
		return pinOutcome{status: "verified", detail: ssh.FingerprintSHA256(pinned[0])}
	}
	return pinOutcome{status: "pinned", detail: ssh.FingerprintSHA256(pinned[0])}
}
