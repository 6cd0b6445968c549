package transfer

import (
	"strings"
	"testing"
)

func excludesOf(glob string) (excludes, error) {
	return CopyOptions{Exclude: []string{glob}}.parseExcludes()
}

func TestExclusions(t *testing.T) {
	// The paths are separated by spaces, and a trailing slash marks a folder.
	for _, c := range []struct{ glob, excluded, kept string }{
		{glob: "*.log", excluded: "/a.log /x/.b.log /x.log/", kept: "/a.log.1"},
		{glob: "cache/", excluded: "/cache/ /x/cache/", kept: "/cache"},
		{glob: "/top", excluded: "/top /top/", kept: "/x/top"},
		{glob: "./top", excluded: "/top", kept: "/x/top"},
		{glob: "/site/top", excluded: "/top /site/top", kept: "/x/site/top"},
		{glob: `\[!a]`, excluded: "/[!a]", kept: "/b /[^a]"},
		{glob: "[a[!]", excluded: "/a /[ /!", kept: "/^"},
		{glob: "a/[!b]", excluded: "/a/c /x/a/c", kept: "/a/b /c /xa/c"},
	} {
		all, err := excludesOf(c.glob)
		if err != nil {
			t.Fatal(err)
		}
		matches := func(path string) bool {
			relative, isFolder := strings.CutSuffix(path, "/")
			return all.match("site", relative, isFolder)
		}
		for path := range strings.FieldsSeq(c.excluded) {
			if !matches(path) {
				t.Errorf("%s does not exclude %s", c.glob, path)
			}
		}
		for path := range strings.FieldsSeq(c.kept) {
			if matches(path) {
				t.Errorf("%s excludes %s", c.glob, path)
			}
		}
	}
}

func TestInvalidExclusionsAreRefused(t *testing.T) {
	for _, glob := range []string{"", "/", "./", "a[", "a//b", "../a", "**/a", "[[:digit:]]"} {
		if (CopyOptions{Exclude: []string{glob}}).Check() == nil {
			t.Errorf("%q was accepted", glob)
		}
	}
}

func TestExclusionsWhenOnlyAFoldersContentsAreCopied(t *testing.T) {
	for glob, want := range map[string]bool{
		"/site/up": true,
		"site/up":  true,
		"/up":      true,
		"*/up":     false,
		".*/*":     false,
		"other/up": false,
	} {
		all, _ := excludesOf(glob)
		if all.withOptionalPrefix("site").match(".", "/up", true) != want {
			t.Errorf("%s: want %t", glob, want)
		}
	}
}

// FuzzExclusions checks that no glob causes a panic, and that a path excludes itself
// when it is given as an exclusion with its special characters escaped.
func FuzzExclusions(f *testing.F) {
	f.Add("a/[!b]*/", "x/a/c")
	f.Add("*", "[a]/b?")
	escaper := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	f.Fuzz(func(t *testing.T, glob, relative string) {
		if all, err := excludesOf(glob); err == nil {
			all.withOptionalPrefix("site").match(".", "/"+relative, true)
		}
		all, err := excludesOf("/" + escaper.Replace(relative))
		if err == nil && !all.match("site", "/"+strings.TrimSuffix(relative, "/"), true) {
			t.Errorf("%q is not excluded", relative)
		}
	})
}
