// Package runs has the commands for recorded runs: history, show and resume.
package runs

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster/fleet"
)

// Commands returns the commands of the group, in the order of the help.
func Commands(f *factory.Factory) []*cobra.Command {
	return []*cobra.Command{newHistory(f), newShow(f), newResume(f)}
}

// findRun opens the fleet, and reads the run that args name. With no args, that is the last run.
func findRun(ctx context.Context, f *factory.Factory, args []string) (*fleet.RecordedRun, error) {
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return w.Fleet.Recorded(journal.Last)
	}
	return w.Fleet.Recorded(args[0])
}
