package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/sshrun"
)

func newScheduleList(f *factory.Factory) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ls [TARGET]",
		Short: "List jobs, with their next time and last result",
		Example: `  roster schedule ls
  roster schedule ls db-1 --json`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			view, err := viewJobs(cmd.Context(), f, "ls", args)
			if err != nil {
				return err
			}
			jobs, err := view.List()
			if err != nil {
				return err
			}
			return errors.Join(printJobs(f.Console.Stdout, jobs, asJSON), view.Broken())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each job's last output")
	return cmd
}

func printJobs(out io.Writer, jobs []schedule.Listed, asJSON bool) error {
	if asJSON {
		return escape.WriteJSON(out, struct {
			Version int               `json:"version"`
			Jobs    []schedule.Listed `json:"jobs"`
		}{Version: 1, Jobs: jobs})
	}
	rows := table.New(out, "HOST", "JOB", "SCHEDULE", "NEXT (UTC)", "LAST", "WORK")
	for _, j := range jobs {
		timing := cmp.Or(j.Cron, "every "+j.Every) + " " + j.Timezone
		next := j.Next.Format(minuteLayout)
		if j.Gone {
			next = "left the fleet"
		}
		rows.Row(j.Host, j.Job, strings.TrimSpace(timing), next, describeLastRun(j.Last), j.Work)
	}
	return rows.Flush()
}

const minuteLayout = "2006-01-02 15:04"

// describeLastRun returns the cell in the column LAST. last is nil for a job that has never run.
func describeLastRun(last *schedule.LastRun) string {
	if last == nil {
		return "-"
	}
	text := fmt.Sprintf("%s at %s", last.Status, last.Started.Format(minuteLayout))
	if last.Run != "" && last.Status != sshrun.OK {
		text += ", run " + last.Run
	}
	if last.Drained {
		text += ", drained"
	}
	if last.Down {
		text += ", down"
	}
	return text
}
