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

// Changes returns what [Files.Upload] would change, in the order of the paths, and changes nothing.
// The time of a folder does not count. Without Sync, a file of the right size is read, to compare its content.
func (f *Files) Changes(ctx context.Context, u *Upload, remote string) (changes []Change, err error) {
	defer beginCopy()()
	s := &survey{Files: f, upload: u}
	err = f.do(ctx, func(client *sftp.Client) error {
		places, err := s.findNeeds(ctx, client, remote)
		for _, p := range places {
			changes = append(changes, p.change())
		}
		return err
	})
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func (s *survey) findNeeds(ctx context.Context, client *sftp.Client, remote string) (needs []*place, err error) {
	if err := s.locate(ctx, client, remote); err != nil {
		return nil, err
	}
	if s.topIsNew {
		parent, _ := path.Split(strings.TrimRight(s.top, "/"))
		if _, err := client.Stat(parent + "."); errors.Is(err, fs.ErrNotExist) {
			return nil, pathError(s.top, errNoParent)
		}
	}
	for _, p := range s.folders {
		if !p.isFolder() {
			p.need = needsContent
		} else if s.shapes(p) && p.old.Mode()&ModeBits != s.modeOf(p) {
			p.need = needsMode
		}
	}
	needs = slices.Clone(s.folders)
	for leaves := range slices.Chunk(s.upload.leaves, leavesAtOnce) {
		places, err := s.lookAt(ctx, client, leaves)
		if err == nil && !s.upload.options.Sync {
			err = eachWeighed(ctx, places, placeWeight, func(ctx context.Context, p *place) error { return s.compareContent(ctx, client, p) })
		}
		if err != nil {
			return nil, err
		}
		needs = append(needs, places...)
	}
	needs = only(needs, func(p *place) bool { return p.need != needsNothing })
	if !s.upload.options.Delete {
		return needs, nil
	}
	extras, err := s.findExtras(ctx, client, only(needs, func(p *place) bool { return p.need == needsRoom }))
	return append(needs, extras...), err
}

// compareContent lowers the need of a file that already has the right bytes.
func (s *survey) compareContent(ctx context.Context, client *sftp.Client, p *place) error {
	if p.old == nil || p.old.Size() != p.local.size() {
		return nil
	}
	same := &comparer{want: p.local.reader()}
	err := s.fetch(ctx, client, p.path, p.old.Size(), func(copyTo copier) error { return copyTo(io.MultiWriter(same, meter{ctx, s.Progress})) })
	switch {
	case errors.Is(err, errDiffers), err == nil && same.matched != p.local.size():
	case err != nil:
		return pathError(p.path, err)
	case p.old.Mode()&ModeBits != s.modeOf(p):
		p.need = needsMode
	default:
		p.need = needsNothing
	}
	return nil
}

var errDiffers = errors.New("the content differs")

// A comparer takes only the bytes that it wants.
type comparer struct {
	want    io.Reader
	matched int64
}

func (c *comparer) Write(got []byte) (int, error) {
	want, err := io.ReadAll(io.LimitReader(c.want, int64(len(got))))
	if err == nil && !bytes.Equal(got, want) {
		err = errDiffers
	}
	c.matched += int64(len(got))
	return len(got), err
}

func (p *place) change() Change {
	c := Change{"replace", p.path}
	info := p.old
	switch {
	case p.local == nil:
		c.Action = "delete"
	case p.old == nil:
		c.Action = "add"
	case p.need == needsMode:
		c.Action = "chmod"
	}
	if p.local != nil {
		info = p.local.info
	}
	if info.IsDir() {
		c.Path = joinPath(c.Path, "")
	}
	return c
}
