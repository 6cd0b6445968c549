package setup

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/config"
)

func newInit(f *factory.Factory) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a first config, for the credentials that you have",
		Long: `Write a short config, with comments, for the AWS and Google credentials of this
environment. The file is ~/.config/roster/config.yaml, unless -c names another.
init writes no secret, makes no cloud request, and never replaces a config.`,
		Example: `  roster init
  AWS_PROFILE=prod roster init -c prod.yaml`,
		Args: factory.Args(0, 0, false),
		RunE: func(cmd *cobra.Command, _ []string) error { return runInit(cmd.Context(), f) },
	}
}

func runInit(ctx context.Context, f *factory.Factory) error {
	if f.Flags.Demo {
		return errors.New("--demo brings its own config; try roster --demo ls")
	}
	if err := f.RefuseEmptyFlags(); err != nil {
		return err
	}
	s, err := config.WriteStarter(ctx, f.Flags.Config, f.Drivers)
	if err != nil {
		return err
	}
	if s.Shadows != "" {
		f.Console.Log.Warn(s.Shadows + " is no longer read, unless -c or include names it")
	}
	fmt.Fprintf(f.Console.Stdout, initReport, escape.Line(s.Path), s.Providers, escape.Line(f.Command("")))
	return nil
}

const initReport = `Wrote %s, with:

%s
Next:
  %[3]s ls        # list the hosts
  %[3]s ping '*'  # log in to each, and run nothing
  %[3]s doctor    # if either fails, this says why
`
