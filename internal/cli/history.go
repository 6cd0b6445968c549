package cli

import (
	"github.com/spf13/cobra"
)

func newHistoryCommand(o *opener) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List this config's runs, the newest first",
		Long: `List every run, put, get and apply that is on record for this config. It asks no
cloud. The option history says how long runs are kept.`,
		Example: `  roster history
  roster history --json | head -n 1`,
		Args: usage(0, 0, false),
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := o.open(cmd, nil)
			if err != nil {
				return err
			}
			return w.runs().Print(o.Stdout, asJSON, o.Log)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each run")
	return cmd
}
