package transfer

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/sshrun"
)

// A Content is what a remote file should become.
type Content struct {
	Reader io.Reader
	Size   int64
	// Mode, if set, is the file's mode. Otherwise an existing file keeps its own, and a new one gets NewMode.
	Mode    *fs.FileMode
	NewMode fs.FileMode
	// Parents creates missing folders.
	Parents bool
	// Prepare, if set, is given the path of the finished temporary file, just
	// before it takes the real one's place. An error leaves the real one alone.
	Prepare func(temporary string) error
}

// ModeBits are the bits of a mode that a copy sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Write replaces a file in one step, so that it appears whole or not at all.
// It writes through a symbolic link, unless another account may have planted that.
// It keeps an existing file's owner and, as far as the host's tools allow, its ACL and extended attributes.
// What it sees and cannot keep is a note.
func (f *Files) Write(ctx context.Context, remote string, c Content) error {
	r := &replacement{Files: f, content: func() io.Reader { return c.Reader }, size: c.Size, mode: c.NewMode, tally: new(tally)}
	err := f.do(ctx, func(client *sftp.Client) (err error) {
		err = together(func() error { return f.checkLinks(ctx, client, fromHome(remote)) }, func() (err error) {
			r.path, r.old, err = follow(client, fromHome(remote))
			return err
		})
		if dir, _ := path.Split(r.path); err == nil && c.Parents && r.old == nil && dir != "" {
			return pathError(dir, client.MkdirAll(dir))
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case c.Mode != nil:
		r.mode = *c.Mode
	case r.old != nil:
		r.mode = r.old.Mode() & ModeBits
		r.keepsMode = true
	}
	if c.Prepare == nil {
		return f.replace(ctx, []*replacement{r}, nil)
	}
	return f.replace(ctx, []*replacement{r}, func() error { return c.Prepare(r.temporary) })
}

// replace stages a batch of files, calls ready if it is set, and then puts each in its place.
// One command sees to the attributes of them all. It runs between the uses of the SFTP server.
func (f *Files) replace(ctx context.Context, batch []*replacement, ready func() error) error {
	defer f.discard(ctx, batch)
	err := f.do(ctx, func(client *sftp.Client) error {
		weigh := func(r *replacement) int { return fileWeight(r.size) }
		return eachWeighed(ctx, batch, weigh, func(ctx context.Context, r *replacement) error { return r.stage(ctx, client) })
	})
	if err == nil {
		err = f.keepAttributes(ctx, batch)
	}
	for _, r := range batch {
		err = cmp.Or(err, r.checkGroupGainsNothing())
	}
	if err == nil && ready != nil {
		err = ready()
	}
	if err != nil {
		return err
	}
	return f.do(ctx, func(client *sftp.Client) error {
		return each(ctx, batch, func(r *replacement) error { return r.rename(client) })
	})
}

// discard removes the temporary files that are left, even if ctx has ended.
func (f *Files) discard(ctx context.Context, batch []*replacement) {
	left := slices.DeleteFunc(slices.Clone(batch), func(r *replacement) bool { return r.temporary == "" })
	if len(left) == 0 || f.conn.Dropped() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sshrun.CleanupGrace)
	defer cancel()
	_ = f.do(ctx, func(client *sftp.Client) error {
		return each(ctx, left, func(r *replacement) error { r.discard(client); return nil })
	})
}
