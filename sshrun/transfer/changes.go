package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// A Change is one thing that an upload would do.
type Change struct {
	// Action is "add", "replace", "chmod" or "delete".
	Action string
	// Path ends with a slash for a folder.
	Path string
}

// Changes is a dry run of [Files.Upload]. It returns what the upload would change, sorted by path.
// The modification times of folders are ignored. Without Sync, each remote file that has the same
// size as its local file is read, to compare their content.
func (f *Files) Changes(ctx context.Context, u *Upload, remote string) (changes []Change, err error) {
	defer beginCopy()()
	d := &differ{files: f, upload: u}
	err = f.withClient(ctx, func(client *sftp.Client) error {
		outdated, err := d.diffAll(ctx, client, remote)
		for _, p := range outdated {
			changes = append(changes, p.change())
		}
		return err
	})
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

// diffAll returns every remote path that the upload would create, change or delete.
func (d *differ) diffAll(ctx context.Context, client *sftp.Client, remote string) ([]*remotePath, error) {
	if err := d.resolveDest(ctx, client, remote); err != nil {
		return nil, err
	}
	if d.destIsNew {
		parent, _ := path.Split(strings.TrimRight(d.dest, "/"))
		if _, err := client.Stat(parent + "."); errors.Is(err, fs.ErrNotExist) {
			return nil, pathError(d.dest, errNoParent)
		}
	}
	for _, p := range d.folders {
		if !p.isFolder() {
			p.need = needsUpload
		} else if d.syncsMetadata(p) && p.mode() != d.wantedMode(p) {
			p.need = needsChmod
		}
	}
	all := slices.Clone(d.folders)
	compareContent := func(ctx context.Context, p *remotePath) error { return d.compareContent(ctx, client, p) }
	for leaves := range slices.Chunk(d.upload.leaves, leafBatchSize) {
		paths, err := d.diffLeaves(ctx, client, leaves)
		if err == nil && !d.upload.options.Sync {
			err = forEachWeighted(ctx, paths, uploadWeight, compareContent)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	outdated := filter(all, func(p *remotePath) bool { return p.need != needsNothing })
	if !d.upload.options.Delete {
		return outdated, nil
	}
	extraneous, err := d.findExtraneous(ctx, client, filter(outdated, (*remotePath).isBlocked))
	return append(outdated, extraneous...), err
}

// compareContent lowers p.need to needsChmod or needsNothing if the remote file already has the right content.
func (d *differ) compareContent(ctx context.Context, client *sftp.Client, p *remotePath) error {
	if !p.exists() || p.info.Size() != p.local.size() {
		return nil
	}
	comparer := &comparingWriter{want: p.local.reader()}
	err := d.files.fetch(ctx, client, p.path, p.info.Size(), func(copyTo copyFunc) error {
		return copyTo(io.MultiWriter(comparer, progressWriter{ctx, d.files.Progress}))
	})
	switch {
	case errors.Is(err, errContentDiffers):
	case err != nil:
		return pathError(p.path, err)
	case comparer.compared != p.local.size(): // the remote file has shrunk since it was listed
	case p.mode() != d.wantedMode(p):
		p.need = needsChmod
	default:
		p.need = needsNothing
	}
	return nil
}

var errContentDiffers = errors.New("the content differs")

// A comparingWriter fails with errContentDiffers as soon as the bytes written to it differ from the bytes of want.
type comparingWriter struct {
	want     io.Reader
	compared int64
}

func (w *comparingWriter) Write(got []byte) (int, error) {
	want, err := io.ReadAll(io.LimitReader(w.want, int64(len(got))))
	if err == nil && !bytes.Equal(got, want) {
		err = errContentDiffers
	}
	w.compared += int64(len(got))
	return len(got), err
}

// change describes what an upload would do at an outdated path.
func (p *remotePath) change() Change {
	c := Change{Path: p.path}
	switch {
	case p.local == nil:
		c.Action = "delete"
	case !p.exists():
		c.Action = "add"
	case p.need == needsChmod:
		c.Action = "chmod"
	default:
		c.Action = "replace"
	}
	info := p.info
	if p.local != nil {
		info = p.local.info
	}
	if info.IsDir() {
		c.Path = joinPath(c.Path, "")
	}
	return c
}
