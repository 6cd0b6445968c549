package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/transfer"
)

type putOptions struct {
	copyFlags
	delete, check bool
	local, remote string
}

func newPutCommand(o *opener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put TARGET LOCAL REMOTE",
		Short: "Copy a file or folder to every host",
		Long: `Copy a file or folder to every host. As with scp, it goes inside REMOTE if that
is a folder. LOCAL/. copies a folder's contents, to the same place every time.
Each file appears whole or not at all. One that
exists keeps its owner and, without --sync, its mode.`,
		Example: `  roster put 'web-*' app.conf /etc/app/app.conf --sudo --mode 0640
  roster put 'web-*' site/. /srv/site --sync --delete --exclude uploads/ --check
  roster put 'web-*' site/. /srv/site --sync --delete --exclude uploads/`,
	}
	r := newChangingRunner(o, cmd)
	var opts putOptions
	opts.register(cmd)
	cmd.Flags().BoolVar(&opts.delete, "delete", false, "with --sync, remove what LOCAL lacks, once all else has arrived")
	cmd.Flags().BoolVar(&opts.check, "check", false, "list what would change, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := opts.parse(cmd, args[1:]); err != nil {
			return err
		}
		opts.local, opts.remote = args[1], args[2]
		if o.resuming == nil {
			if err := opts.checkSlash(); err != nil {
				return err
			}
		}
		upload, err := opts.list(o.resuming.local(opts.local))
		if err != nil {
			return err
		}
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		return runPut(cmd.Context(), r, w, upload, opts)
	}
	return cmd
}

// checkSlash refuses "site/" in a sync. To rsync that means the folder's contents, and to scp the folder itself.
func (o putOptions) checkSlash() error {
	folder := strings.TrimRight(o.local, "/")
	if !o.Sync || folder == o.local || slices.Contains([]string{".", "..", "/"}, filepath.Base(o.local)) {
		return nil
	}
	return fmt.Errorf("with --sync, %s could mean the folder or its contents; write %s to copy its contents into %s, as rsync would, or %s to copy the folder itself",
		o.local, shellescape.Quote(folder+"/."), o.remote, shellescape.Quote(folder))
}

func (o putOptions) list(local string) (*transfer.Upload, error) {
	if o.delete && !o.Sync {
		return nil, errors.New("--delete needs --sync")
	}
	upload, err := transfer.ListUpload(local, transfer.UploadOptions{CopyOptions: o.CopyOptions, Delete: o.delete})
	if err != nil {
		return nil, err
	}
	return upload, upload.CheckDestination(o.remote)
}

func runPut(ctx context.Context, r *runner, w *workspace, upload *transfer.Upload, opts putOptions) error {
	local, err := filepath.Abs(r.resuming.local(opts.local))
	if err != nil {
		return err
	}
	destinations := w.fleet.Destinations(local, opts.remote)
	if opts.check {
		var drift drift
		return drift.find(ctx, r, w, copyJob(r, func(ctx context.Context, s *fleet.Session, files *transfer.Files) error {
			files.Destination = destinations.Of(s)
			changes, err := files.Changes(ctx, upload, opts.remote)
			for _, c := range changes {
				fmt.Fprintf(s.Stdout, "would %s %s\n", c.Action, escape.Line(c.Path))
			}
			drift.count(len(changes) > 0)
			return err
		}))
	}
	j := copyJob(r, func(ctx context.Context, s *fleet.Session, files *transfer.Files) error {
		files.Destination = destinations.Of(s)
		copied, err := files.Upload(ctx, upload, opts.remote)
		s.Copied = &copied
		return err
	})
	j.what = "put " + opts.local + " " + opts.remote
	if opts.delete {
		j.what += " --sync --delete"
	}
	j.changes = true
	return r.onTarget(ctx, w, j)
}
