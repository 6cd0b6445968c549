package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// copyFlags are shared by put and get.
type copyFlags struct {
	transfer.CopyOptions
	mode string
}

func (f *copyFlags) register(cmd *cobra.Command) {
	cmd.Args = usage(3, 3, false)
	cmd.Flags().StringVar(&f.mode, "mode", "", "give every file the octal `MODE`")
	cmd.Flags().BoolVar(&f.Sync, "sync", false, "skip files of the same size and time; keep times, modes and links")
	cmd.Flags().StringArrayVar(&f.Exclude, "exclude", nil, "skip what matches `GLOB` (repeatable)")
}

// parse completes the options, and checks them and the paths.
func (f *copyFlags) parse(cmd *cobra.Command, paths []string) (err error) {
	if slices.Contains(paths, "") {
		return errors.New("a path is empty")
	}
	if cmd.Flags().Changed("mode") {
		f.Mode, err = units.FileMode(f.mode)
	}
	return cmp.Or(err, f.Check())
}

// copyJob returns a job that does something with each host's files.
func copyJob(r *runner, do func(context.Context, *fleet.Session, *transfer.Files) error) job {
	return job{rollout: fleet.Rollout{OpenFiles: 3}, work: func(ctx context.Context, s *fleet.Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		files, err := transfer.Open(ctx, conn, s.As)
		if err != nil {
			return err
		}
		files.Progress = r.reporter.Copied
		return do(ctx, s, files)
	}}
}
