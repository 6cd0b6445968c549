package setup

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/doctor"
	"github.com/cloudroster/roster/roster/fleet"
)

func newDoctor(f *factory.Factory) *cobra.Command {
	var offline, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [TARGET]",
		Short: "Find what would not work, and say how to fix it",
		Long: `Check the config and the files that it names, each account's identity and
permissions, the keys, the agent, the tunnel programs and the state folder.
With a target, also test each distinct route to its hosts, hop by hop.

It changes nothing in a cloud. The exit status is 1 if a check failed.`,
		Example: `  roster doctor
  roster doctor 'tag.Role=web'
  roster doctor --offline`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if offline && len(args) > 0 {
				return errors.New("--offline dials nothing, so it takes no target")
			}
			printer := &checkPrinter{out: f.Console.Stdout, asJSON: asJSON}
			return errors.Join(runDoctor(cmd.Context(), f, args, offline, printer.print), printer.outcome())
		},
	}
	f.Flags.AddLogin(cmd.Flags())
	cmd.Flags().BoolVar(&offline, "offline", false, "check only the config and its files")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each check")
	return cmd
}

func runDoctor(ctx context.Context, f *factory.Factory, args []string, offline bool, report func(doctor.Check)) error {
	// The connections are kept so that a passphrase is asked for only once.
	w, err := f.Open(ctx, args, factory.OpenOptions{KeepConnections: true})
	if errors.As(err, new(factory.ConfigError)) || errors.Is(err, fleet.ErrConfig) {
		report(doctor.NewCheck("config", "", "", err, "correct that, and run roster doctor again"))
		return nil
	}
	if err != nil {
		return err
	}
	if w.TargetGiven {
		if err := w.BeforeLogin(ctx, nil); err != nil {
			return err
		}
	}
	d := doctor.Doctor{
		Config:   w.Fleet.Config(),
		Fleet:    w.Fleet,
		Drivers:  f.Drivers,
		Target:   w.Target,
		Routes:   w.TargetGiven,
		Offline:  offline,
		HostKeys: w.Options.HostKeys,
		Timeout:  w.Options.DiscoveryTimeout,
		Selected: w.GivePassword,
		Report:   report,
	}
	return d.Run(ctx)
}

// A checkPrinter prints each check as it is made, and counts the failures.
type checkPrinter struct {
	out    *console.Stream
	asJSON bool
	failed int
}

// print ignores write errors. The stream keeps the first one, which is reported when the command ends.
func (p *checkPrinter) print(c doctor.Check) {
	if c.Status == doctor.Failed {
		p.failed++
	}
	if p.asJSON {
		_ = escape.WriteJSON(p.out, c)
	} else {
		fmt.Fprintln(p.out, escape.Line(c.String()))
	}
}

func (p *checkPrinter) outcome() error {
	if p.failed == 0 {
		return nil
	}
	return exit.With(exit.Failed, errors.New(english.Plural(p.failed, "check", "")+" failed"))
}
