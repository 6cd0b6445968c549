package runs

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func newHistory(f *factory.Factory) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List this config's runs, the newest first",
		Long: `List every run, put, get and apply that is on record for this config. It asks no
cloud. The option history says how long runs are kept.`,
		Example: `  roster history
  roster history --json | head -n 1`,
		Args: factory.Args(0, 0, false),
		RunE: func(cmd *cobra.Command, _ []string) error { return runHistory(cmd.Context(), f, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each run")
	return cmd
}

func runHistory(ctx context.Context, f *factory.Factory, asJSON bool) error {
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return err
	}
	runs, err := w.Fleet.History()
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(f.Console.Stdout, runs)
	}
	return printTable(f.Console.Stdout, runs)
}

type jsonRun struct {
	ID      string                `json:"id"`
	Time    time.Time             `json:"time"`
	User    string                `json:"user"`
	Target  string                `json:"target"`
	Work    string                `json:"work"`
	Counts  map[sshrun.Status]int `json:"counts"`
	Running bool                  `json:"running"`
}

func printJSON(w io.Writer, runs []journal.Listed) error {
	out := bufio.NewWriter(w)
	for _, run := range runs {
		line := jsonRun{run.ID, run.Time, run.User, run.Target, run.Work, run.Counts, run.Running}
		if err := escape.WriteJSON(out, line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printTable(w io.Writer, runs []journal.Listed) error {
	rows := table.New(w, "ID", "TIME", "USER", "TARGET", "RESULT", "WORK")
	for _, run := range runs {
		rows.Row(run.ID, run.Time.Local().Format(time.DateTime), run.User, brief(run.Target, 30), result(run), brief(run.Work, 60))
	}
	return rows.Flush()
}

func result(run journal.Listed) string {
	var parts []string
	if run.Running {
		parts = append(parts, "still running")
	}
	for _, status := range []sshrun.Status{sshrun.OK, sshrun.Failed, sshrun.Timeout, sshrun.Lost, sshrun.Unreachable, sshrun.Skipped} {
		word := string(status)
		if run.Running {
			word = cmp.Or(map[sshrun.Status]string{sshrun.Lost: "running or lost", sshrun.Skipped: "to go"}[status], word)
		}
		if n := run.Counts[status]; n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+word)
		}
	}
	return strings.Join(parts, ", ")
}

// brief returns the first line of s, cut to so many characters.
func brief(s string, most int) string {
	first, _, more := strings.Cut(s, "\n")
	if !more && utf8.RuneCountInString(s) <= most {
		return s
	}
	return fmt.Sprintf("%.*s...", most-3, first)
}
