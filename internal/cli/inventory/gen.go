package inventory

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/roster/format"
)

func addStyleFlags(flags *pflag.FlagSet, s *render.Style) {
	formats := strings.Join(format.Names(), ", ")
	flags.StringVarP((*string)(&s.Format), "format", "f", string(format.Salt), "`FORMAT`: "+formats)
	flags.StringSliceVar(&s.GroupBy, "group-by", nil, "for ansible, a group for each value of `FACT` (repeatable)")
	flags.BoolVar(&s.Pin, "pin-host-keys", false, "make the consumer check instances against roster's pinned host keys")
}

func newGen(f *factory.Factory) *cobra.Command {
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
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runGen(cmd.Context(), f, args, style) },
	}
	addStyleFlags(cmd.Flags(), &style)
	return cmd
}

func runGen(ctx context.Context, f *factory.Factory, args []string, style render.Style) error {
	if err := style.Check(); err != nil {
		return err
	}
	w, err := f.Open(ctx, args, factory.OpenOptions{})
	if err != nil {
		return err
	}
	writer := w.RosterWriter(style)
	found, err := w.Fleet.List(ctx, writer.Query(w.Target))
	if err != nil {
		return err
	}
	hosts, err := writer.Hosts(found, w.TargetGiven)
	if err != nil {
		return err
	}
	return writer.Print(ctx, f.Console.Stdout, hosts)
}
