package sshrun

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// excludes are the parsed globs of [CopyOptions].
type excludes []exclude

type exclude struct {
	elements              []string
	anchored, foldersOnly bool
}

// Check reports a glob that is not valid.
func (o CopyOptions) Check() error {
	_, err := o.excludes()
	return err
}

func (o CopyOptions) excludes() (all excludes, err error) {
	for _, glob := range o.Exclude {
		rest, folders := strings.CutSuffix(glob, "/")
		rest, anchored := strings.CutPrefix(strings.TrimPrefix(rest, "./"), "/")
		e := exclude{strings.Split(rest, "/"), anchored || strings.HasPrefix(glob, "./"), folders}
		switch {
		case strings.Contains(glob, "**"):
			return nil, fmt.Errorf("the exclusion %q has **, which is not supported; a glob with no leading slash matches at any depth", glob)
		case slices.ContainsFunc(e.elements, func(element string) bool { return !plainElement(element) || !validGlob(element) }):
			return nil, fmt.Errorf("the exclusion %q is not a valid glob", glob)
		}
		all = append(all, e)
	}
	return all, nil
}

// match tests a path inside the folder called top. It starts with a slash.
// rsync's globs may start with that folder's name or not, by how it is written. Here both do, so neither habit exposes a file to deletion.
func (all excludes) match(top, relative string, isFolder bool) bool {
	if len(all) == 0 {
		return false
	}
	names := strings.Split(top+relative, "/")
	return slices.ContainsFunc(all, func(e exclude) bool {
		start := len(names) - len(e.elements)
		return start >= 0 && (isFolder || !e.foldersOnly) && (start <= 1 || !e.anchored) && slices.EqualFunc(e.elements, names[start:], matchName)
	})
}

// matchName matches one element of a path. As in a shell, [!a] negates a class.
func matchName(glob, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "[!", "[^"), name) // a bad glob matches nothing
	return matched
}

func validGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil
}
