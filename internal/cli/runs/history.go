package runs

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type historyOptions struct {
	json  bool
	count uint
	since string
	host  string
}

func newHistory(f *factory.Factory) *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List this config's runs, the newest first",
		Long: `List every recorded run, put, get and apply for this config. This lists no
instances. The history option sets how long runs are kept.`,
		Example: `  roster history
  roster history --since 7d --host web-1
  roster history -n 1 --json`,
		Args: factory.Args(0, 0, false),
		RunE: func(cmd *cobra.Command, _ []string) error { return runHistory(cmd.Context(), f, o) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.json, "json", false, "print a line of JSON for each run")
	flags.UintVarP(&o.count, "count", "n", 0, "list only the newest `N` runs")
	flags.StringVar(&o.since, "since", "",
		"list only the runs since `TIME`: a duration such as 7d, or a date such as 2026-12-01")
	flags.StringVar(&o.host, "host", "", "list only the runs that included a host with this `NAME`, glob or id")
	return cmd
}

func runHistory(ctx context.Context, f *factory.Factory, o historyOptions) error {
	since, err := parseSince(o.since, time.Now())
	if err != nil {
		return err
	}
	hosts, err := glob.New(o.host)
	if err != nil {
		return fmt.Errorf("--host: %w", err)
	}
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return err
	}
	runs, err := w.Fleet.History()
	if err != nil {
		return err
	}
	runs = o.filter(w.Fleet, runs, since, hosts)
	if o.json {
		return printJSON(f.Console.Stdout, runs)
	}
	return printTable(f.Console.Stdout, runs)
}

// parseSince returns the zero time for "".
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	ago, err := units.Duration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("--since: %q is neither a duration such as 7d nor a date such as 2026-12-01", text)
	}
	return now.Add(-ago), nil
}

func (o historyOptions) filter(
	f *fleet.Fleet, runs []journal.Listed, since time.Time, hosts glob.Glob,
) (kept []journal.Listed) {
	for _, run := range runs {
		if run.Time.Before(since) || o.count > 0 && uint(len(kept)) == o.count {
			break
		}
		if o.host != "" {
			if recorded, err := f.Recorded(run.ID); err != nil || !recorded.HasHost(hosts) {
				continue
			}
		}
		kept = append(kept, run)
	}
	return kept
}

type jsonRun struct {
	ID        string                `json:"id"`
	Time      time.Time             `json:"time"`
	User      string                `json:"user"`
	Target    string                `json:"target"`
	Work      string                `json:"work"`
	Counts    map[sshrun.Status]int `json:"counts"`
	Running   bool                  `json:"running"`
	Machine   string                `json:"machine,omitempty"`
	Reason    string                `json:"reason,omitempty"`
	Rollout   bool                  `json:"rollout,omitempty"`
	Abandoned bool                  `json:"abandoned,omitempty"`
	Stopping  bool                  `json:"stopping,omitempty"`
}

func newJSONRun(run journal.Listed) jsonRun {
	return jsonRun{
		ID:        run.ID,
		Time:      run.Time,
		User:      run.User,
		Target:    run.Target,
		Work:      run.Work,
		Counts:    run.Counts,
		Running:   run.Running,
		Machine:   run.Machine,
		Reason:    run.Reason,
		Rollout:   run.Rollout,
		Abandoned: run.Abandoned,
		Stopping:  run.Stopping,
	}
}

func printJSON(w io.Writer, runs []journal.Listed) error {
	out := bufio.NewWriter(w)
	for _, run := range runs {
		if err := escape.WriteJSON(out, newJSONRun(run)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printTable(w io.Writer, runs []journal.Listed) error {
	rows := table.New(w, "ID", "TIME", "USER", "TARGET", "RESULT", "WORK")
	rows.Optional = []string{"USER", "TARGET"}
	for _, run := range runs {
		started := run.Time.Local().Format(time.DateTime)
		rows.Row(run.ID, started, run.User, truncate(run.Target, 30), describeCounts(run), truncate(run.Work, 60))
	}
	return rows.Flush()
}

// describeCounts returns the cell in the column RESULT, such as "3 ok, 1 failed".
func describeCounts(run journal.Listed) string {
	var parts []string
	switch {
	case run.Silence > 0:
		parts = append(parts, fmt.Sprint("silent for ", run.Silence))
	case run.Stopping:
		parts = append(parts, "stopping")
	case run.Running:
		parts = append(parts, "still running")
	}
	if run.Abandoned {
		parts = append(parts, "abandoned")
	}
	for _, status := range report.StatusOrder {
		if n := run.Counts[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status))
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
