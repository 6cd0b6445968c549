// Package jobs has the commands for tasks and scheduled jobs: tasks, apply and schedule.
package jobs

import (
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
)

// Commands returns the commands of the group, in the order of the help.
func Commands(f *factory.Factory) []*cobra.Command {
	return []*cobra.Command{newJob(f), newTasks(f), newApply(f), newSchedule(f)}
}
