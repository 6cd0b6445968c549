package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/feature/hostkeys"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func newHostkeysCommand(o *opener) *cobra.Command {
	var forget, accept bool
	cmd := &cobra.Command{
		Use:   "hostkeys [TARGET]",
		Short: "Pin the host keys that the cloud publishes, or change pins",
		Long: `Pin the host keys that instances publish through their cloud, so that even the
first login is verified. No host is dialled. A published key that differs from
a pin is reported, and never replaces it.

With --accept, roster dials each host and pins whatever key it shows. Use that
when a key was refused, and you have checked that it is the right one.`,
		Example: `  roster hostkeys
  roster hostkeys --accept web-7
  roster hostkeys --forget web-7`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (forget || accept) && len(args) == 0 {
				return errors.New("--forget and --accept need a target; write '*' for every host")
			}
			w, err := o.open(cmd, args)
			if err != nil {
				return err
			}
			if accept {
				return runAccept(cmd.Context(), o.Stdout, w)
			}
			pins, err := w.store.Pins()
			if err != nil {
				return err
			}
			if forget {
				return runForget(cmd.Context(), o.Log, w, pins)
			}
			return runPin(cmd.Context(), o.Stdout, w, pins)
		},
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "drop the pins of the target's hosts")
	cmd.Flags().BoolVar(&accept, "accept", false, "pin the key that each of the target's hosts shows now")
	cmd.MarkFlagsMutuallyExclusive("forget", "accept")
	return cmd
}

func runAccept(ctx context.Context, out io.Writer, w *workspace) error {
	hosts, err := w.fleet.Select(ctx, w.target)
	if err != nil {
		return err
	}
	accepted, err := w.fleet.AcceptKeys(ctx, hosts)
	if err != nil {
		return err
	}
	table := console.NewTable(out, "NAME", "STATUS", "KEY")
	status := exitOK
	for i, a := range accepted {
		switch {
		case a.Err != nil:
			table.Row(hosts[i].Name, string(hostkeys.Error), a.Err.Error())
			status = exitUnreachable
		case a.New:
			table.Row(hosts[i].Name, string(hostkeys.Pinned), ssh.FingerprintSHA256(a.Key))
		default:
			table.Row(hosts[i].Name, "unchanged", ssh.FingerprintSHA256(a.Key))
		}
	}
	return withStatus(status, table.Flush())
}

func runForget(ctx context.Context, log *slog.Logger, w *workspace, pins *hostkey.Pins) error {
	found, err := w.fleet.List(ctx, fleet.Query{Target: w.target})
	if err != nil {
		return err
	}
	forgotten, err := hostkeys.Forget(ctx, w.fleet, pins, found)
	if err == nil {
		log.Info("forgot the pins of " + english.Plural(forgotten, "host", ""))
	}
	return err
}

func runPin(ctx context.Context, out io.Writer, w *workspace, pins *hostkey.Pins) error {
	hosts, err := w.someHosts(ctx, fleet.Query{})
	if err != nil {
		return err
	}
	outcomes, err := hostkeys.Pin(ctx, w.fleet, pins, hosts, w.options.DiscoveryTimeout)
	if err != nil {
		return err
	}
	table, status := console.NewTable(out, "NAME", "STATUS", "KEY"), exitOK
	for i, outcome := range outcomes {
		table.Row(hosts[i].Name, string(outcome.Status), outcome.Detail)
		switch {
		case outcome.CloudFailed:
			status = cmp.Or(status, exitDiscovery)
		case outcome.Status == hostkeys.Differs, outcome.Status == hostkeys.Error:
			status = exitFailed
		}
	}
	return withStatus(status, table.Flush())
}
