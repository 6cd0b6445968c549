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

// An exclude is one parsed glob. For example, "/logs/*/" has the elements "logs" and "*", and both flags set.
type exclude struct {
	elements    []string
	anchored    bool
	foldersOnly bool
}

// Check returns an error if one of the globs in Exclude is not valid.
func (o CopyOptions) Check() error {
	_, err := o.parseExcludes()
	return err
}

func (o CopyOptions) parseExcludes() (excludes, error) {
	var all excludes
	for _, glob := range o.Exclude {
		e, err := parseExclude(glob)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

func parseExclude(glob string) (exclude, error) {
	rest, foldersOnly := strings.CutSuffix(glob, "/")
	rest, startsWithDot := strings.CutPrefix(rest, "./")
	rest, startsWithSlash := strings.CutPrefix(rest, "/")
	elements := strings.Split(rest, "/")
	isInvalid := func(element string) bool { return !isPlainName(element) || !isValidGlob(element) }
	switch {
	case strings.Contains(glob, "**"):
		return exclude{}, fmt.Errorf("the exclusion %q has **, which is not supported; "+
			"a glob with no leading slash matches at any depth", glob)
	case strings.Contains(glob, "[:"):
		return exclude{}, fmt.Errorf("the exclusion %q has a named class, which is not supported; "+
			"write a range such as [0-9]", glob)
	case slices.ContainsFunc(elements, isInvalid):
		return exclude{}, fmt.Errorf("the exclusion %q is not a valid glob", glob)
	}
	return exclude{elements: elements, anchored: startsWithDot || startsWithSlash, foldersOnly: foldersOnly}, nil
}

// withOptionalPrefix makes the copied folder's name optional at the start of a glob: when "site" is copied,
// "site/uploads" also acts as "/uploads". In rsync, a trailing slash on the source decides whether a glob must
// include the name. Here both forms work, because a user who guessed wrong could have files deleted.
func (all excludes) withOptionalPrefix(folderName string) excludes {
	for _, e := range all {
		if len(e.elements) > 1 && e.elements[0] == folderName {
			all = append(all, exclude{elements: e.elements[1:], anchored: true, foldersOnly: e.foldersOnly})
		}
	}
	return all
}

// match reports whether a path is excluded. relative is the path inside the copied folder, with a leading slash.
// folderName is the name of the copied folder, or "." if only its contents are copied.
func (all excludes) match(folderName, relative string, isFolder bool) bool {
	if len(all) == 0 {
		return false
	}
	names := strings.Split(folderName+relative, "/")
	firstInside := 1 // the index of the first name that is inside the copied folder
	if folderName == "." {
		names = names[1:]
		firstInside = 0
	}
	return slices.ContainsFunc(all, func(e exclude) bool {
		start := len(names) - len(e.elements)
		if start < 0 {
			return false
		}
		wrongType := e.foldersOnly && !isFolder
		tooDeep := e.anchored && start > firstInside
		return !wrongType && !tooDeep && slices.EqualFunc(e.elements, names[start:], matchName)
	})
}

// matchName matches one element of a path. As in a shell and in rsync, [!a] negates a class and a backslash escapes
// a wildcard. The globs of targets follow Salt instead, and have no escapes.
func matchName(glob, name string) bool {
	matched, _ := path.Match(negateWithCarets(glob), name) // an invalid glob matches nothing
	return matched
}

// escapeOrClass matches an escaped character or a whole class, so that a "[!" inside either is not rewritten.
var escapeOrClass = regexp.MustCompile(`(?s)\\.|\[(\\.|[^\]\\])*\]`)

// negateWithCarets rewrites each negated class from the shell's [!a] to the [^a] that path.Match expects.
func negateWithCarets(glob string) string {
	if !strings.Contains(glob, "[!") {
		return glob
	}
	return escapeOrClass.ReplaceAllStringFunc(glob, func(part string) string {
		if rest, negated := strings.CutPrefix(part, "[!"); negated {
			return "[^" + rest
		}
		return part
	})
}

func isValidGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil
}
