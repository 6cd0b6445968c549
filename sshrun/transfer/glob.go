package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// glob returns the remote files and folders that a pattern matches. The pattern is expanded over SFTP,
// and is never passed to a shell. As in a shell, a wildcard does not match a leading dot.
func (d *downloader) glob(ctx context.Context, pattern string) ([]*remotePath, error) {
	dir, elements, err := splitGlob(pattern)
	if err != nil {
		return nil, err
	}
	matches, err := d.filterExisting(ctx, []*remotePath{{path: dir}}, false)
	if err != nil {
		return nil, err
	}
	foldersOnly := strings.HasSuffix(pattern, "/")
	for i, element := range elements {
		keepLinks := d.options.Sync && i == len(elements)-1 && !foldersOnly
		matches, err = d.matchElement(ctx, filter(matches, (*remotePath).isFolder), element, keepLinks)
		if err != nil {
			return nil, err
		}
	}
	matches = filter(matches, func(p *remotePath) bool { return p.isFolder() || !foldersOnly && d.acceptLeaf(p) })
	if len(matches) == 0 {
		qualifier := ""
		if len(d.excludes) > 0 {
			qualifier = " that is not excluded"
		}
		return nil, fmt.Errorf("%s: nothing matches%s", pattern, qualifier)
	}
	return matches, nil
}

// splitGlob splits a pattern before its first element that has a wildcard.
// For example, "/var/log/*/error.log" gives "/var/log/" and the elements "*" and "error.log".
func splitGlob(pattern string) (dir string, elements []string, err error) {
	firstWildcard := len(glob.LiteralStart(pattern))
	start := strings.LastIndex(pattern[:firstWildcard], "/") + 1
	for element := range strings.SplitSeq(pattern[start:], "/") {
		switch {
		case element == "", element == ".":
		case element == "..", strings.Contains(element, "**"), strings.Contains(element, "[:"), !isValidGlob(element):
			return "", nil, fmt.Errorf("%s does not exist, and as a glob it cannot hold %q", pattern, element)
		default:
			elements = append(elements, element)
		}
	}
	return cmp.Or(pattern[:start], "./"), elements, nil
}

// matchElement returns the children of the folders that match one element of a glob.
func (d *downloader) matchElement(
	ctx context.Context, folders []*remotePath, element string, keepLinks bool,
) ([]*remotePath, error) {
	var candidates []*remotePath
	if glob.HasWildcard(element) {
		children, err := d.files.listFolders(ctx, d.client, folders, 0)
		if err != nil {
			return nil, err
		}
		for _, p := range children {
			name := p.info.Name()
			isHidden := name[0] == '.' && element[0] != '.'
			if !isHidden && matchName(element, name) {
				p.parent = nil // each match is a source of its own
				candidates = append(candidates, p)
			}
		}
	} else {
		for _, folder := range folders {
			child := &remotePath{path: joinPath(folder.path, element), relative: folder.relative + "/" + element}
			candidates = append(candidates, child)
		}
	}
	found, err := d.filterExisting(ctx, candidates, keepLinks)
	return filter(found, d.isIncluded), err
}

// filterExisting returns the paths that exist, with their info filled in.
// Unless keepLinks is set, the info of a symbolic link describes its target.
func (d *downloader) filterExisting(ctx context.Context, paths []*remotePath, keepLinks bool) ([]*remotePath, error) {
	stat := d.client.Stat
	if keepLinks {
		stat = d.client.Lstat
	}
	needStat := filter(paths, func(p *remotePath) bool { return p.info == nil || p.info.Mode().Type() == fs.ModeSymlink })
	err := forEach(ctx, needStat, func(p *remotePath) (err error) {
		listedAsLink := p.info != nil
		p.info, err = nilIfMissing(stat(p.path))
		if err == nil && listedAsLink && !p.exists() {
			d.files.conn.Note("%s is skipped: it is a link to nothing", p.path)
		}
		return pathError(p.path, err)
	})
	return filter(paths, (*remotePath).exists), err
}
