package transfer

import (
	"context"
	"errors"
	"io/fs"
	"strings"
)

// ModeBits are the bits of a mode that a copy sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// A remotePath is a path on the host, together with what is there and, in an upload, what should be there.
type remotePath struct {
	path string
	// relative is the path inside the copy, with a leading slash. It is "" for the top of the copy.
	relative string
	// info describes what was at the path before the copy. It is nil if nothing was there.
	info fs.FileInfo
	// local is the entry to upload to the path. It is nil if the path is not part of an upload.
	local  *localEntry
	parent *remotePath
	need   need
	// createdMode is the mode that the host gave to a folder that the upload has made.
	createdMode fs.FileMode
	// modified is set on a folder just before its contents change, since that also changes its modification time.
	modified bool
}

// A need is what an upload has to do at a remotePath.
type need int

const (
	needsNothing need = iota
	// needsTouch is for a file that has the right content and mode, but another modification time.
	needsTouch
	needsChmod
	needsUpload
	// needsFolderDeleted is for a file or link that cannot be put in place until a remote folder has been deleted.
	needsFolderDeleted
)

func (p *remotePath) exists() bool { return p.info != nil }

func (p *remotePath) isFolder() bool { return p.exists() && p.info.IsDir() }

// needsOnlyMetadata reports whether a file has the right content, and so is updated in place.
func (p *remotePath) needsOnlyMetadata() bool { return p.need == needsTouch || p.need == needsChmod }

// isBlocked reports whether a remote folder is in the way of a file or link.
func (p *remotePath) isBlocked() bool { return p.need == needsFolderDeleted }

// mode returns the ModeBits of a path that exists.
func (p *remotePath) mode() fs.FileMode { return p.info.Mode() & ModeBits }

func (p *remotePath) depth() int { return strings.Count(p.relative, "/") }

// nilIfMissing wraps a call to Stat or Lstat, and turns fs.ErrNotExist into a nil FileInfo with no error.
func nilIfMissing(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// groupByDepth groups paths by their depth, shallowest first.
func groupByDepth(paths []*remotePath) (levels [][]*remotePath) {
	for _, p := range paths {
		for len(levels) <= p.depth() {
			levels = append(levels, nil)
		}
		levels[p.depth()] = append(levels[p.depth()], p)
	}
	return levels
}

// forEachLevel is like forEach, but finishes the paths of one depth before it starts on those of the next.
func forEachLevel(ctx context.Context, paths []*remotePath, do func(*remotePath) error) error {
	for _, level := range groupByDepth(paths) {
		if err := forEach(ctx, level, do); err != nil {
			return err
		}
	}
	return nil
}

// filter returns a new slice of the paths that pass a test.
func filter(paths []*remotePath, test func(*remotePath) bool) (passed []*remotePath) {
	for _, p := range paths {
		if test(p) {
			passed = append(passed, p)
		}
	}
	return passed
}

// partition is like filter, but also returns the paths that fail the test.
func partition(paths []*remotePath, test func(*remotePath) bool) (passed, failed []*remotePath) {
	for _, p := range paths {
		if test(p) {
			passed = append(passed, p)
		} else {
			failed = append(failed, p)
		}
	}
	return passed, failed
}
