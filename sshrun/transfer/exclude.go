package transfer

import (
	"fmt"
	"path"
	"regexp"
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
		case strings.Contains(glob, "[:"):
			return nil, fmt.Errorf("the exclusion %q has a named class, which is not supported; write a range such as [0-9]", glob)
		case slices.ContainsFunc(e.elements, func(element string) bool { return !plainElement(element) || !validGlob(element) }):
			return nil, fmt.Errorf("the exclusion %q is not a valid glob", glob)
		}
		all = append(all, e)
	}
	return all, nil
}

// alsoWithout lets each glob that starts with the copied folder's name also match from inside that folder.
// In rsync, whether a glob must have that name depends on a trailing slash.
// A wrong guess here would expose files to deletion.
func (all excludes) alsoWithout(folderName string) excludes {
	for _, e := range all {
		if len(e.elements) > 1 && e.elements[0] == folderName {
			all = append(all, exclude{e.elements[1:], true, e.foldersOnly})
		}
	}
	return all
}

// match tests a path, which starts with a slash, inside the copied folder.
// Top is that folder's name, or "." if only its contents are copied.
func (all excludes) match(top, relative string, isFolder bool) bool {
	if len(all) == 0 {
		return false
	}
	names := strings.Split(top+relative, "/")
	firstInside := 1
	if top == "." {
		names = names[1:]
		firstInside = 0
	}
	return slices.ContainsFunc(all, func(e exclude) bool {
		start := len(names) - len(e.elements)
		return start >= 0 && (isFolder || !e.foldersOnly) && (start <= firstInside || !e.anchored) && slices.EqualFunc(e.elements, names[start:], matchName)
	})
}

// matchName matches one element of a path. As in a shell, [!a] negates a class.
func matchName(glob, name string) bool {
	matched, _ := path.Match(withCarets(glob), name) // a bad glob matches nothing
	return matched
}

// globPart matches an escaped character or a whole class, so that a "[!" inside either is left alone.
var globPart = regexp.MustCompile(`(?s)\\.|\[(\\.|[^\]\\])*\]`)

// withCarets spells each negated class as package path does.
func withCarets(glob string) string {
	if !strings.Contains(glob, "[!") {
		return glob
	}
	return globPart.ReplaceAllStringFunc(glob, func(part string) string {
		if rest, negated := strings.CutPrefix(part, "[!"); negated {
			return "[^" + rest
		}
		return part
	})
}

func validGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil
}
