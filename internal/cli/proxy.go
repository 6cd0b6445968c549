package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/connect"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

type proxyOptions struct {
	runFlags
	// With tunnel set, these say where the instance is, and nothing is discovered.
	tunnel, account string
	instance        providers.Instance
}

func (a *app) proxyCommand() *cobra.Command {
	var o proxyOptions
	cmd := &cobra.Command{
		Use:   "proxy NAME",
		Short: "Join stdin and stdout to a host's SSH port, as a ProxyCommand",
		Long: `Join stdin and stdout to a host's SSH port, through its route. Generated rosters
use the form with --tunnel, which names the instance and does no discovery.`,
		Example: `  ssh -o ProxyCommand='roster proxy %h' ubuntu@web-1`,
		Args:    usage(1, 1, false),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.proxy(cmd, args, &o) },
	}
	flags := cmd.Flags()
	o.registerLogin(flags)
	flags.StringVar(&o.tunnel, "tunnel", "", "open a tunnel of this `KIND` to --instance-id, which the cloud calls NAME")
	flags.StringVar(&o.account, "account", "", "with --tunnel, the `ACCOUNT` among those of --provider")
	flags.StringVar(&o.instance.Region, "region", "", "with --tunnel, the instance's `REGION`")
	flags.StringVar(&o.instance.Zone, "zone", "", "with --tunnel, the instance's `ZONE`")
	flags.StringVar(&o.instance.ID, "instance-id", "", "with --tunnel, the instance's `ID`")
	cmd.MarkFlagsRequiredTogether("tunnel", "account", "region", "instance-id")
	return cmd
}

// proxyArgs returns the command that opens a host's tunnel from anywhere, but for its port.
func (a *app) proxyArgs(self string, h *roster.Host) []string {
	in := h.Instance
	// An EC2 name is a tag, which anyone may have written and no tunnel needs.
	name := in.ID
	if h.Route.Tunnel == "iap" && roster.ValidAddress(in.Name) {
		name = in.Name
	}
	args := []string{self, "proxy", name}
	if a.config.Path != "" {
		args = append(args, "--config", a.config.Path)
	}
	if in.Zone != "" {
		args = append(args, "--zone", in.Zone)
	}
	return append(args, "--provider", h.Source.Provider, "--tunnel", h.Route.Tunnel, "--account", h.Source.Account,
		"--region", in.Region, "--instance-id", in.ID)
}

func (a *app) proxy(cmd *cobra.Command, args []string, o *proxyOptions) error {
	// ssh shows our stderr at every login.
	a.console.HoldWarnings()
	find := a.discoveredTarget
	if o.tunnel != "" {
		find = a.tunnelTarget
	}
	t, err := find(cmd, args, o)
	if err != nil {
		return err
	}
	dialer, err := a.newDialer(&o.runFlags)
	if err != nil {
		return err
	}
	stream, err := dialer.Connect(cmd.Context(), t)
	if err != nil {
		return hostError(t.Name, err)
	}
	defer context.AfterFunc(cmd.Context(), func() { stream.Close() })()
	go func() {
		_, _ = io.Copy(stream, a.Stdin)
		_ = stream.CloseWrite()
	}()
	if _, err := io.Copy(a.stdout, stream); err != nil && cmd.Context().Err() == nil {
		return withStatus(exitUnreachable, fmt.Errorf("%s: %w", t.Name, err))
	}
	return nil
}

func (a *app) discoveredTarget(cmd *cobra.Command, args []string, _ *proxyOptions) (*sshrun.Target, error) {
	q, err := a.begin(cmd, args)
	if err != nil {
		return nil, err
	}
	h, err := a.findOne(cmd.Context(), q)
	if err != nil {
		return nil, err
	}
	a.announceDemo()
	// ~/.ssh/config is what runs this command, and reading it here would run it again for ever.
	h.SSHConfig = false
	l, err := a.planLogins(cmd, []*roster.Host{h}, "")
	if err != nil {
		return nil, err
	}
	task := l.tasks[0]
	return task.Target, cmp.Or(hostError(h.Name, task.Err), l.LoadKeys(task.Target))
}

func (a *app) tunnelTarget(cmd *cobra.Command, args []string, o *proxyOptions) (*sshrun.Target, error) {
	if len(a.flags.providers) != 1 {
		return nil, errors.New("--tunnel needs one --provider")
	}
	if err := a.load(cmd); err != nil {
		return nil, err
	}
	if err := a.openFleet(cmd.Context()); err != nil {
		return nil, err
	}
	provider, err := a.fleet.Provider(roster.Source{Provider: a.flags.providers[0], Account: o.account})
	if err != nil {
		return nil, err
	}
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return nil, fmt.Errorf("provider %s has no tunnels", a.flags.providers[0])
	}
	o.instance.Name = args[0]
	port := int(a.flags.port)
	return &sshrun.Target{Name: args[0], Address: o.instance.ID, Port: port, Proxy: connect.TunnelProxy(tunneler, o.tunnel, &o.instance, port)}, nil
}
