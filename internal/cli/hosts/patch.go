package hosts

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
)

type patchOptions struct {
	run   runner.Options
	patch spec.Patch
}

func newPatch(f *factory.Factory) *cobra.Command {
	var o patchOptions
	cmd := &cobra.Command{
		Use:   "patch TARGET",
		Short: "Upgrade packages, and reboot the hosts that need it",
		Long: `Upgrade each host's packages with apt, dnf or yum, as root, and reboot it if
that is needed. It takes one host at a time unless --batch says otherwise, and
stops at the first failure. It keeps edited config files, and removes nothing.

On each host the order is: login, the download, --drain, --before, the upgrade,
a reboot, a check of its services, --health, --after, and back into the load
balancers. A host with nothing to install and no reboot due only gets --health.
To continue a run that was interrupted, use "roster resume". "roster show" lists
what was installed.`,
		Example: `  roster patch 'tag.Role=web' --check
  roster patch 'tag.Role=web' --drain --batch 25% \
      --health 'curl -fs localhost/health'
  roster patch 'db-*' --security --exclude 'postgresql-*' --no-reboot`,
		Args: factory.Args(1, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runPatch(cmd.Context(), f, args, &o) },
	}
	flags := cmd.Flags()
	o.run.AddFlags(flags, &f.Flags)
	o.run.AddChangeFlags(flags)
	flags.BoolVar(&o.patch.Check, "check", false, "list what is pending, and change no package")
	flags.BoolVar(&o.patch.Security, "security", false, "install only security updates")
	flags.StringArrayVar(&o.patch.Exclude, "exclude", nil, "keep back the packages that match `GLOB` (repeatable)")
	flags.BoolVar(&o.patch.NoReboot, "no-reboot", false, "only report that a host needs a reboot")
	flags.Lookup("sudo").Usage = "run --health and --reboot-if as root too"
	flags.Lookup("reboot").Usage = "reboot every host, even if it does not need that"
	flags.Lookup("timeout").Usage = "`TIME` for the download, and again for the upgrade (default 1h)"
	flags.Lookup("sudo-user").Hidden = true // these two are refused with the reason
	flags.Lookup("tty").Hidden = true
	return cmd
}

func runPatch(ctx context.Context, f *factory.Factory, args []string, o *patchOptions) error {
	if err := o.run.Spec.SetPatch(o.patch); err != nil {
		return err
	}
	r, err := openRunner(ctx, f, args, &o.run)
	if err != nil {
		return err
	}
	run, err := r.Prepare(spec.Input{})
	if err != nil {
		return err
	}
	if o.patch.Check {
		run.Mode = report.Fold
	}
	return r.OnTarget(ctx, run)
}
