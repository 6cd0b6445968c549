package runner

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/columns"
	"github.com/cloudroster/roster/internal/cli/report"
)

// Output says how results are shown.
type Output struct {
	Fold, Diff, JSON, CSV bool
	// Columns are added to the CSV.
	Columns []string
	Dir     string
	maxSize size
}

// AddFlags adds the flags that choose the output.
func (o *Output) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Fold, "fold", false, "show equal output once")
	flags.BoolVar(&o.Diff, "diff", false, "show how output differs from the majority's")
	flags.BoolVar(&o.JSON, "json", false, "print a line of JSON for each host")
	flags.BoolVar(&o.CSV, "csv", false, "print a row for each host: name, status, exit and output")
	flags.StringSliceVar(&o.Columns, "columns", nil, "with --csv, add a column for each of these `FACTS`")
	flags.StringVar(&o.Dir, "out-dir", "", "save NAME.stdout, NAME.stderr and NAME.status in `DIR`")
	o.maxSize = 1 << 20
	flags.Var(&o.maxSize, "max-output", "keep this `SIZE` of each stream for --fold, --diff, --json and --csv")
}

// Check reports flags that contradict each other.
func (o *Output) Check() error {
	switch {
	case o.JSON && (o.Fold || o.Diff):
		return errors.New("--json cannot be used with --fold or --diff")
	case o.CSV && (o.JSON || o.Fold || o.Diff):
		return errors.New("--csv cannot be used with --json, --fold or --diff")
	case len(o.Columns) > 0 && !o.CSV:
		return errors.New("--columns needs --csv")
	}
	return columns.Check(o.Columns)
}

// Mode returns the output mode that the flags choose, or else fallback.
func (o *Output) Mode(fallback report.Mode) report.Mode {
	switch {
	case o.JSON:
		return report.JSON
	case o.CSV:
		return report.CSV
	case o.Diff:
		return report.Diff
	case o.Fold:
		return report.Fold
	case o.Dir != "":
		return report.Silent
	}
	return fallback
}

// A size is a flag for a number of bytes.
type size int

func (s *size) Type() string { return "size" }

func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Set(value string) error {
	n, err := humanize.ParseBytes(value)
	if err != nil || n == 0 || n > 1<<30 {
		return errors.New("write a size from 1 to 1GiB, such as 4096, 64KiB or 10MiB")
	}
	*s = size(n)
	return nil
}
