package cli

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A transfer is one host's part of a put or a get.
type transfer func(ctx context.Context, files *sshrun.Files, name string, mode *fs.FileMode) error

func newPutCommand(o *opener) *cobra.Command {
	return newCopyCommand(o, true, &cobra.Command{
		Use:   "put TARGET LOCAL REMOTE",
		Short: "Copy a file or folder to every host",
		Long: `Copy a file or folder to every host. As with scp, it goes inside REMOTE if that
is a folder; LOCAL/. copies a folder's contents. Each file appears whole or not
at all, and one that exists keeps its mode and owner.`,
		Example: `  roster put 'web-*' app.conf /etc/app/app.conf --sudo --mode 0640
  roster put 'web-*' site/. /srv/site`,
	}, func(local, remote string) (transfer, error) {
		upload, err := sshrun.NewUpload(o.resuming.local(local))
		return func(ctx context.Context, files *sshrun.Files, _ string, mode *fs.FileMode) error {
			return files.Put(ctx, upload, remote, mode)
		}, err
	})
}

func newGetCommand(o *opener) *cobra.Command {
	return newCopyCommand(o, false, &cobra.Command{
		Use:     "get TARGET REMOTE DIR",
		Short:   "Copy a file or folder from every host, into DIR/NAME/",
		Example: `  roster get 'web-*' /var/log/nginx/error.log logs --sudo`,
	}, func(remote, dir string) (transfer, error) {
		return func(ctx context.Context, files *sshrun.Files, name string, mode *fs.FileMode) error {
			return files.Get(ctx, remote, filepath.Join(o.resuming.local(dir), escape.FileName(name, 0)), mode)
		}, nil
	})
}

func newCopyCommand(o *opener, changes bool, cmd *cobra.Command, prepare func(from, to string) (transfer, error)) *cobra.Command {
	r := newRunner(o, cmd)
	if changes {
		r.changeFlags.register(cmd.Flags())
	}
	modeFlag := cmd.Flags().String("mode", "", "give every file the octal `MODE`")
	cmd.Args = usage(3, 3, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if slices.Contains(args[1:], "") {
			return errors.New("a path is empty")
		}
		var mode *fs.FileMode
		if cmd.Flags().Changed("mode") {
			mode, err = units.FileMode(*modeFlag)
			if err != nil {
				return err
			}
		}
		do, err := prepare(args[1], args[2])
		if err != nil {
			return err
		}
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		return r.onTarget(cmd.Context(), w, job{
			work: copying(r, do, mode), what: cmd.Name() + " " + strings.Join(args[1:], " "), changes: changes, rollout: fleet.Rollout{OpenFiles: 3},
		})
	}
	return cmd
}

func copying(r *runner, do transfer, mode *fs.FileMode) fleet.Work {
	return func(ctx context.Context, s *fleet.Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		files, err := conn.Files(ctx, s.As)
		if err != nil {
			return err
		}
		files.Progress = r.reporter.Copied
		return do(ctx, files, s.Host.Name, mode)
	}
}
