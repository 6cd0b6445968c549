package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/cli/columns"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

type lsOptions struct {
	layout layout
	json   bool
	format string
}

// check applies --format, and reports flags that contradict each other.
func (opts *lsOptions) check() error {
	if opts.format != "" && !slices.Contains(columns.Formats, opts.format) {
		return fmt.Errorf("--format cannot be %.40q; use table, csv or json, or roster gen for a roster", opts.format)
	}
	if opts.format != "" && (opts.json || opts.layout.NamesOnly) {
		return errors.New("use only one of --format, --names and --json")
	}
	opts.json = opts.json || opts.format == "json"
	opts.layout.CSV = opts.format == "csv"
	hasColumns := len(opts.layout.Columns) > 0
	names := opts.layout.NamesOnly
	if hasColumns && names || hasColumns && opts.json || names && opts.json {
		return errors.New("use only one of --columns, --names and --json")
	}
	return columns.Check(opts.layout.namedColumns())
}

func newLs(f *factory.Factory) *cobra.Command {
	var opts lsOptions
	cmd := &cobra.Command{
		Use:   "ls [TARGET]",
		Short: "List hosts",
		Long: `List hosts. A column is any fact, or address, user, age or groups: see
"roster help facts". On a narrow terminal, the default table leaves out columns.`,
		Example: `  roster ls
  roster ls 'tag.Role=web and region=eu-*'
  roster ls 'age>30d' --columns name,zone,tag.Role,age --sort -age
  roster ls lifecycle=spot --names
  roster ls --format csv --columns name,private_ip,tag.Owner > hosts.csv
  roster ls --all`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runLs(cmd.Context(), f, args, opts) },
	}
	cmd.Flags().BoolVarP(&opts.layout.LeftOut, "all", "a", false, "add the instances that are left out, with the reason")
	cmd.Flags().BoolVar(&opts.json, "json", false, "print JSON, as gen --format json does")
	cmd.Flags().StringSliceVar(&opts.layout.Columns, "columns", nil, "show these `FACTS`, with commas between them")
	cmd.Flags().StringSliceVar(&opts.layout.Sort, "sort", nil, "sort by `FACT`, or by several; -FACT reverses")
	cmd.Flags().StringVarP(&opts.format, "format", "f", "", "`FORMAT`: table (the default), csv or json")
	cmd.Flags().BoolVar(&opts.layout.NoHeaders, "no-headers", false, "leave out the first row of a table or CSV")
	cmd.Flags().BoolVar(&opts.layout.NamesOnly, "names", false, "print one name a line")
	return cmd
}

func runLs(ctx context.Context, f *factory.Factory, args []string, opts lsOptions) error {
	if err := opts.check(); err != nil {
		return err
	}
	w, err := f.Open(ctx, args, factory.OpenOptions{})
	if err != nil {
		return err
	}
	out := f.Console.Stdout
	writer := w.RosterWriter(render.Style{Format: format.JSON})
	found, err := w.Fleet.List(ctx, fleet.Query{Target: w.Target, Users: opts.layout.needsUsers(), WarnOnly: true})
	if err != nil {
		return err
	}
	hosts := slices.Concat(found.Hosts, found.Stopped)
	if opts.layout.LeftOut && len(hosts) > 0 {
		slices.SortStableFunc(hosts, func(a, b *roster.Host) int { return natural.Compare(a.Name, b.Name) })
	} else {
		hosts, err = writer.Usable(found, found.Hosts, w.TargetGiven)
	}
	if err != nil {
		return err
	}
	for _, warning := range columns.MissingTagWarnings(opts.layout.namedColumns(), hosts) {
		writer.Log.Warn(warning)
	}
	opts.layout.Order(hosts)
	if opts.json {
		return writer.Print(ctx, out, hosts)
	}
	return opts.layout.Print(out, hosts, time.Now())
}
