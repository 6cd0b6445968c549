package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

func isGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// glob returns the files and folders that a pattern matches. No shell sees it.
// As in one, a wildcard does not match a leading dot.
func (d *download) glob(ctx context.Context, pattern string) (matches []*place, err error) {
	start := strings.LastIndex(pattern[:strings.IndexAny(pattern, "*?[")], "/") + 1
	elements := slices.DeleteFunc(strings.Split(pattern[start:], "/"), func(e string) bool { return e == "" || e == "." })
	if i := slices.IndexFunc(elements, func(e string) bool {
		return e == ".." || strings.Contains(e, "**") || strings.Contains(e, "[:") || !validGlob(e)
	}); i >= 0 {
		return nil, fmt.Errorf("%s does not exist, and as a glob it cannot hold %q", pattern, elements[i])
	}
	matches, err = d.existing(ctx, []*place{{path: cmp.Or(pattern[:start], "./")}}, false)
	for i, element := range elements {
		if err == nil {
			keepLinks := d.Sync && i == len(elements)-1 && !strings.HasSuffix(pattern, "/")
			matches, err = d.matchIn(ctx, only(matches, (*place).isFolder), element, keepLinks)
		}
	}
	if err != nil {
		return nil, err
	}
	matches = only(matches, func(p *place) bool { return p.isFolder() || !strings.HasSuffix(pattern, "/") && d.isLeaf(p) })
	if len(matches) == 0 {
		unless := ""
		if len(d.excludes) > 0 {
			unless = " that is not excluded"
		}
		return nil, fmt.Errorf("%s: nothing matches%s", pattern, unless)
	}
	return matches, nil
}

// matchIn returns what one element of a glob matches in some folders.
func (d *download) matchIn(ctx context.Context, folders []*place, element string, keepLinks bool) (found []*place, err error) {
	if isGlob(element) {
		found, err = d.listFolders(ctx, d.sftp, folders, 0)
		found = only(found, func(p *place) bool {
			return matchName(element, p.old.Name()) && (element[0] == '.' || p.old.Name()[0] != '.')
		})
	} else {
		for _, folder := range folders {
			found = append(found, &place{path: joinPath(folder.path, element), relative: folder.relative + "/" + element})
		}
	}
	if err != nil {
		return nil, err
	}
	for _, p := range found {
		p.parent = nil
	}
	found, err = d.existing(ctx, found, keepLinks)
	return only(found, func(p *place) bool { return !d.excluded(p) }), err
}

// existing returns those of the places that exist. Unless links are kept, each stands for what it leads to.
func (d *download) existing(ctx context.Context, places []*place, keepLinks bool) ([]*place, error) {
	stat := d.sftp.Stat
	if keepLinks {
		stat = d.sftp.Lstat
	}
	unknown := only(places, func(p *place) bool { return p.old == nil || p.old.Mode().Type() == fs.ModeSymlink })
	err := each(ctx, unknown, func(p *place) (err error) {
		listed := p.old != nil
		p.old, err = ifAny(stat(p.path))
		if listed && p.old == nil && err == nil {
			d.conn.Note("%s is skipped: it is a link to nothing", p.path)
		}
		return pathError(p.path, err)
	})
	return only(places, func(p *place) bool { return p.old != nil }), err
}
