// Package runs has the commands for recorded runs: status, history, show, resume, stop and release.
package runs

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster/fleet"
)

// Commands returns the commands of the group, in the order of the help.
func Commands(f *factory.Factory) []*cobra.Command {
	return []*cobra.Command{newStatus(f), newHistory(f), newShow(f), newResume(f), newStop(f), newRelease(f)}
}

// findRun opens the fleet, and reads the run that args name. With no args, it returns what byDefault chooses.
func findRun(
	ctx context.Context, f *factory.Factory, args []string, byDefault func(*fleet.Fleet) (*fleet.RecordedRun, error),
) (*fleet.Fleet, *fleet.RecordedRun, error) {
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return nil, nil, err
	}
	var run *fleet.RecordedRun
	if len(args) == 0 {
		run, err = byDefault(w.Fleet)
	} else {
		run, err = w.Fleet.Recorded(args[0])
	}
	return w.Fleet, run, err
}

func lastRun(f *fleet.Fleet) (*fleet.RecordedRun, error) { return f.Recorded(journal.Last) }

// describe says who ran what, when, where and why, in one line for each.
func describe(run journal.Summary) []string {
	who := fmt.Sprintf("run %s, by %s", run.ID, run.User)
	if run.Machine != "" {
		who += " on " + run.Machine
	}
	lines := []string{who + ", at " + run.Time.Local().Format(time.DateTime), "target: " + run.Target, "work:   " + run.Work}
	if run.Reason != "" {
		lines = append(lines, "reason: "+run.Reason)
	}
	return lines
}

func printDescription(w io.Writer, run journal.Summary) {
	for _, line := range describe(run) {
		fmt.Fprintln(w, escape.Line(line))
	}
}
