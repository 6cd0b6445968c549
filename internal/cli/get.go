package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func newGetCommand(o *opener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get TARGET REMOTE DIR",
		Short: "Copy a file or folder from every host, into DIR/NAME/",
		Long: `Copy a file or folder from every host, into DIR/NAME/. A REMOTE that does not
exist is a glob, which roster matches itself: quote it. Each match keeps its
path from the first wildcard on. A host with no match has failed. Only you can
read DIR/NAME.`,
		Example: `  roster get 'web-*' /var/log/nginx/error.log logs --sudo
  roster get 'web-*' '/srv/*/log/app.log' logs
  roster get 'web-*' /etc/nginx backup --sync --exclude '*.key'`,
	}
	r := newRunner(o, cmd)
	var flags copyFlags
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.parse(cmd, args[1:]); err != nil {
			return err
		}
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		remote, dir := args[1], args[2]
		j := copyJob(r, func(ctx context.Context, s *fleet.Session, files *transfer.Files) error {
			hostDir := filepath.Join(o.resuming.local(dir), escape.FileName(s.Host.Name, 0))
			if err := os.Chmod(hostDir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			copied, err := files.Download(ctx, remote, hostDir, flags.CopyOptions)
			s.Copied = &copied
			return err
		})
		j.what = "get " + remote + " " + dir
		return r.onTarget(cmd.Context(), w, j)
	}
	return cmd
}
