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
With it, gen --format ansible has the hosts, groups and connection variables
that the plugin gave. Notes say where roster differs on purpose.

No Jinja or lookup is run, no cloud is asked, and no secret is copied. An entry
that cannot be translated is exit 2, with its line, and nothing is printed.`,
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
		var lines []error
		for _, gap := range imported.Gaps {
			lines = append(lines, errors.New(gap.String()))
		}
		return errors.Join(append(lines, errors.New("nothing was printed; change those lines, or use --partial to leave them as comments"))...)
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
