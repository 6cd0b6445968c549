// Package inventory has the commands that list hosts and write rosters: gen, ls, explain and sync.
package inventory

import (
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
)

// Commands returns the commands of the group, in the order of the help.
func Commands(f *factory.Factory) []*cobra.Command {
	return []*cobra.Command{newGen(f), newLs(f), newExplain(f), newSync(f)}
}
