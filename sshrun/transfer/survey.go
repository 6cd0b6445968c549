package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// A survey compares an upload with one host. It changes nothing.
type survey struct {
	*Files
	upload *Upload
	// top is where the upload's own file or folder goes. If the user wrote that path, and not just
	// the folder around it, then it may be a link. No link below it is followed in a sync.
	top      string
	topNamed bool
	topIsNew bool
	folders  []*place // by the index of their local entries
	// shared, if set, says why the top must keep its own mode and time, and why nothing may be deleted in it.
	shared string
}

// locate finds the top as scp does, and looks at every folder.
func (s *survey) locate(ctx context.Context, client *sftp.Client, remote string) error {
	s.top = fromHome(remote)
	s.topNamed = true
	switch info, err := s.stat(ctx, client, s.top); {
	case err == nil && info.IsDir() && s.goesInside():
		s.top = joinPath(s.top, s.upload.name)
		s.topNamed = false
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil && strings.HasSuffix(s.top, "/") && len(s.upload.folders) == 0:
		return fmt.Errorf("%s: the folder does not exist", s.top)
	default:
		s.topIsNew = err != nil
	}
	for _, e := range s.upload.folders {
		s.folders = append(s.folders, s.placeOf(e))
	}
	if s.topIsNew || len(s.folders) == 0 {
		return nil
	}
	return s.lookAtFolders(ctx, client)
}

// goesInside reports whether the upload belongs inside the folder at top, and not in its place.
func (s *survey) goesInside() bool {
	if s.upload.isNamedFolder() && s.Destination != nil && s.Destination.WasMade() {
		return false
	}
	return s.upload.name != "."
}

func (s *survey) placeOf(e *localEntry) *place {
	p := &place{path: s.top, relative: e.relative, local: e}
	if e.parent >= 0 {
		p.path = joinPath(s.top, e.relative[1:])
		p.parent = s.folders[e.parent]
	}
	return p
}

// follows reports whether a link at p stands for what it leads to.
func (s *survey) follows(p *place) bool {
	return !s.upload.options.Sync || p.parent == nil && s.topNamed
}

// lookAtFolders stats every folder at once. It discards the result for any whose parent is
// not a real folder, since that path may have led through a link.
func (s *survey) lookAtFolders(ctx context.Context, client *sftp.Client) error {
	failures := make([]error, len(s.folders))
	err := each(ctx, indexes(s.folders), func(i int) error {
		p := s.folders[i]
		info, err := client.Lstat(p.path)
		if isLink(info) && s.follows(p) {
			info, err = s.stat(ctx, client, p.path)
		} else {
			err = pathError(p.path, err)
		}
		p.old, failures[i] = ifAny(info, err)
		return nil
	})
	if err != nil {
		return err
	}
	for i, p := range s.folders {
		switch {
		case p.parent != nil && !p.parent.isFolder():
			p.old = nil
		case failures[i] != nil:
			return failures[i]
		case p.old != nil && !p.isFolder() && (s.follows(p) || p.parent == nil && p.old.Mode().IsRegular()):
			return fmt.Errorf("%s exists and is not a folder", p.path)
		}
	}
	return s.guardTop(client)
}

// lookAt returns the places of those files and links that need something.
func (s *survey) lookAt(ctx context.Context, client *sftp.Client, leaves []*localEntry) ([]*place, error) {
	var places, mayExist []*place
	for _, e := range leaves {
		p := s.placeOf(e)
		p.need, places = needsContent, append(places, p)
		if p.parent == nil || p.parent.isFolder() {
			mayExist = append(mayExist, p)
		}
	}
	err := each(ctx, mayExist, func(p *place) (err error) {
		if s.follows(p) {
			err = s.followLeaf(ctx, client, p)
		} else {
			p.old, err = ifAny(client.Lstat(p.path))
			err = pathError(p.path, err)
		}
		if err == nil && p.old != nil && s.upload.options.Sync {
			p.need, err = s.needOf(client, p)
		}
		return err
	})
	return slices.DeleteFunc(places, func(p *place) bool { return p.need == needsNothing }), err
}

// followLeaf moves p to the file that it leads to, if it is a link.
func (s *survey) followLeaf(ctx context.Context, client *sftp.Client, p *place) (err error) {
	named := p.path
	p.path, p.old, err = follow(client, named)
	if err != nil || p.path == named {
		return err
	}
	return s.checkLinks(ctx, client, named)
}

// needOf compares as rsync does, by size and by time to the second.
func (s *survey) needOf(client *sftp.Client, p *place) (need, error) {
	switch local := p.local; {
	case p.isFolder() && (!s.upload.options.Delete || p.parent == nil):
		return 0, fmt.Errorf("%s exists and is not a regular file", p.path)
	case p.isFolder() && s.upload.excludes.match(s.upload.name, p.relative, true):
		return 0, fmt.Errorf("%s is an excluded folder, where the copy has a file or a link", p.path)
	case p.isFolder():
		return needsRoom, nil
	case p.old.Mode().Type() != local.info.Mode().Type():
		return needsContent, nil
	case local.link != "":
		target, err := client.ReadLink(p.path)
		if target == local.link {
			return needsNothing, nil
		}
		return needsContent, pathError(p.path, err)
	case p.old.Size() != local.size() || !sameTime(p.old, local.info):
		return needsContent, nil
	case p.old.Mode()&ModeBits != s.modeOf(p):
		return needsMode, nil
	}
	return needsNothing, nil
}

// sameTime compares all that SFTP carries of a time, which is 32 bits of seconds.
func sameTime(a, b fs.FileInfo) bool { return uint32(a.ModTime().Unix()) == uint32(b.ModTime().Unix()) }

// modeIsGiven reports whether the options choose the mode of p. Otherwise an existing
// file keeps its own, and a new one gets the local mode under the host's umask, as with scp.
func (s *survey) modeIsGiven(p *place) bool {
	return s.upload.options.Sync || s.upload.options.Mode != nil && !p.local.info.IsDir()
}

// modeOf returns the mode that the file or folder at p should end with, before any umask.
func (s *survey) modeOf(p *place) fs.FileMode {
	switch o, local := s.upload.options, p.local.info; {
	case o.Mode != nil && !local.IsDir():
		return *o.Mode
	case o.Sync:
		return local.Mode() & ModeBits
	case p.old != nil:
		return p.old.Mode() & ModeBits
	case local.IsDir():
		return local.Mode().Perm() | 0o700
	default:
		return local.Mode().Perm()
	}
}
