package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/roster/format"
)

func registerStyle(flags *pflag.FlagSet, s *render.Style) {
	flags.StringVarP((*string)(&s.Format), "format", "f", string(format.Salt), "`FORMAT`: "+strings.Join(format.Names(), ", "))
	flags.StringSliceVar(&s.GroupBy, "group-by", nil, "for ansible, a group for each value of `FACT` (repeatable)")
	flags.BoolVar(&s.Pin, "pin-host-keys", false, "make the consumer check instances against roster's pins")
}

func newGenCommand(o *opener) *cobra.Command {
	var style render.Style
	cmd := &cobra.Command{
		Use:   "gen [TARGET]",
		Short: "Print a roster from the live cloud",
		Long: `Print a roster for salt-ssh, Ansible or ssh, or as JSON. If any source fails,
nothing is printed. To keep a file current, use sync: a shell's > empties the
file before roster has started.`,
		Example: `  roster gen > roster.yaml
  roster gen 'tag.Env=prod' --format ansible --group-by region > hosts.yaml
  roster gen --format ssh-config --pin-host-keys > ~/.ssh/fleet`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := style.Check(); err != nil {
				return err
			}
			w, err := o.open(cmd, args)
			if err != nil {
				return err
			}
			return runGen(cmd.Context(), o.Stdout, w, o.rosterWriter(w, style))
		},
	}
	registerStyle(cmd.Flags(), &style)
	return cmd
}

func runGen(ctx context.Context, out *console.Stream, w *workspace, writer render.Writer) error {
	found, err := w.fleet.List(ctx, writer.Query(w.target))
	if err != nil {
		return err
	}
	hosts, err := writer.Hosts(found, w.targetGiven)
	if err != nil {
		return err
	}
	return writer.Print(ctx, out, hosts)
}
