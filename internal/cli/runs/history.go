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
		Long: `List every recorded run, put, get and apply for this config. This makes no cloud
request. The history option sets how long runs are kept.`,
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
		line := jsonRun{
			ID:      run.ID,
			Time:    run.Time,
			User:    run.User,
			Target:  run.Target,
			Work:    run.Work,
			Counts:  run.Counts,
			Running: run.Running,
		}
		if err := escape.WriteJSON(out, line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printTable(w io.Writer, runs []journal.Listed) error {
	rows := table.New(w, "ID", "TIME", "USER", "TARGET", "RESULT", "WORK")
	for _, run := range runs {
		started := run.Time.Local().Format(time.DateTime)
		rows.Row(run.ID, started, run.User, truncate(run.Target, 30), describeCounts(run), truncate(run.Work, 60))
	}
	return rows.Flush()
}

var statusOrder = []sshrun.Status{
	sshrun.OK, sshrun.Failed, sshrun.Timeout, sshrun.Lost, sshrun.Unreachable, sshrun.Skipped,
}

// inProgressLabels replace two statuses while a run is in progress.
// Until a host has a result, the journal counts it as lost if it has started, and as skipped if it has not.
var inProgressLabels = map[sshrun.Status]string{sshrun.Lost: "running or lost", sshrun.Skipped: "to go"}

// describeCounts returns the cell in the column RESULT, such as "3 ok, 1 failed".
func describeCounts(run journal.Listed) string {
	var parts []string
	if run.Running {
		parts = append(parts, "still running")
	}
	for _, status := range statusOrder {
		label := string(status)
		if run.Running {
			label = cmp.Or(inProgressLabels[status], label)
		}
		if n := run.Counts[status]; n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+label)
		}
	}
	return strings.Join(parts, ", ")
}

// truncate returns the first line of s, cut to at most limit characters. It ends in "..." if anything was cut.
func truncate(s string, limit int) string {
	first, _, more := strings.Cut(s, "\n")
	if !more && utf8.RuneCountInString(s) <= limit {
		return s
	}
	return fmt.Sprintf("%.*s...", limit-len("..."), first)
}
