package sshrun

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
	s.top, s.topNamed = fromHome(remote), true
	switch info, err := client.Stat(s.top); {
	case err == nil && info.IsDir() && s.upload.name != ".":
		s.top, s.topNamed = joinPath(s.top, s.upload.name), false
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return pathError(s.top, err)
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

func (s *survey) placeOf(e *localEntry) *place {
	p := &place{path: s.top, relative: e.relative, local: e}
	if e.parent >= 0 {
		p.path, p.parent = joinPath(s.top, e.relative[1:]), s.folders[e.parent]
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
		stat := client.Lstat
		if s.follows(s.folders[i]) {
			stat = client.Stat
		}
		s.folders[i].old, failures[i] = ifAny(stat(s.folders[i].path))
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
			return pathError(p.path, failures[i])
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
			p.path, p.old, err = follow(client, p.path)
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

// modeOf returns the mode that the file or folder at p should end with.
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
