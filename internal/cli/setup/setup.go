// Package setup has the commands that make and check a config: init, import and doctor.
package setup

import (
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
)

// Commands returns the commands of the group, in the order of the help.
func Commands(f *factory.Factory) []*cobra.Command {
	return []*cobra.Command{newInit(f), newImport(f), newDoctor(f)}
}
