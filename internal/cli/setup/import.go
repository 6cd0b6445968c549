package setup

import (
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/ansible"
	"github.com/cloudroster/roster/roster/fleet"
)

func newImport(f *factory.Factory) *cobra.Command {
	var partial bool
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Print a config for Ansible's aws_ec2 or gcp_compute files",
		Long: `Print a config for inventory files of Ansible's aws_ec2 and gcp_compute plugins.
With that config, gen --format ansible gives the same hosts, groups and
connection variables as the plugin. Notes say where roster differs on purpose.

import runs no Jinja or lookups, makes no cloud request, and copies no secret.
If an entry cannot be translated, import names its line, prints no config, and
exits with status 2.`,
		Example: `  roster import prod.aws_ec2.yml > prod.yaml
  roster -c prod.yaml gen --format ansible > hosts.yaml`,
		Args: factory.Args(1, math.MaxInt, false),
		RunE: func(cmd *cobra.Command, files []string) error {
			return runImport(cmd.Context(), f, files, partial)
		},
	}
	cmd.Flags().BoolVar(&partial, "partial", false, "continue, and leave what is not translated as comments")
	return cmd
}

func runImport(ctx context.Context, f *factory.Factory, files []string, partial bool) error {
	imported, err := ansible.Translate(files...)
	if err != nil {
		return err
	}
	if len(imported.Gaps) > 0 && !partial {
		var errs []error
		for _, gap := range imported.Gaps {
			errs = append(errs, errors.New(gap.String()))
		}
		advice := errors.New("nothing was printed; change those lines, or use --partial to leave them as comments")
		return errors.Join(append(errs, advice)...)
	}
	for _, gap := range imported.Gaps {
		f.Console.Log.Log(ctx, fleet.LevelAlert, "not translated: "+gap.String())
	}
	for _, note := range imported.Notes {
		f.Console.Log.Info("note: " + note)
	}
	_, err = f.Console.Stdout.Write(imported.Config)
	return err
}
