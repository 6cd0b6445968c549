package transfer

import (
	"strings"
	"testing"
)

func TestExclusions(t *testing.T) {
	for _, c := range []struct{ glob, excluded, kept string }{
		{"*.log", "/a.log /x/.b.log /x.log/", "/a.log.1"},
		{"cache/", "/cache/ /x/cache/", "/cache"},
		{"/top", "/top /top/", "/x/top"},
		{"./top", "/top", "/x/top"},
		{"/site/top", "/top /site/top", "/x/site/top"},
		{`\[!a]`, "/[!a]", "/b /[^a]"},
		{"[a[!]", "/a /[ /!", "/^"},
		{"a/[!b]", "/a/c /x/a/c", "/a/b /c /xa/c"},
	} {
		all, err := CopyOptions{Exclude: []string{c.glob}}.excludes()
		for want, paths := range map[bool]string{true: c.excluded, false: c.kept} {
			for path := range strings.FieldsSeq(paths) {
				if relative, isFolder := strings.CutSuffix(path, "/"); err != nil || all.match("site", relative, isFolder) != want {
					t.Errorf("%s on %s: want %t: %v", c.glob, path, want, err)
				}
			}
		}
	}
	for _, glob := range []string{"", "/", "a[", "a//b", "../a", "**/a", "[[:digit:]]"} {
		if (CopyOptions{Exclude: []string{glob}}).Check() == nil {
			t.Errorf("%q was taken", glob)
		}
	}
}

func TestExclusionsWhereOnlyAFoldersContentsAreCopied(t *testing.T) {
	for glob, want := range map[string]bool{"/site/up": true, "site/up": true, "/up": true, "*/up": false, ".*/*": false, "other/up": false} {
		all, _ := CopyOptions{Exclude: []string{glob}}.excludes()
		if all.alsoWithout("site").match(".", "/up", true) != want {
			t.Errorf("%s: want %t", glob, want)
		}
	}
}

// FuzzExclusions checks that a path which is given as an exclusion, with its
// special characters escaped, excludes itself.
func FuzzExclusions(f *testing.F) {
	f.Add("a/[!b]*/", "x/a/c")
	f.Add("*", "[a]/b?")
	escaped := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	f.Fuzz(func(t *testing.T, glob, relative string) {
		if all, err := (CopyOptions{Exclude: []string{glob}}).excludes(); err == nil {
			all.alsoWithout("site").match(".", "/"+relative, true)
		}
		if all, err := (CopyOptions{Exclude: []string{"/" + escaped.Replace(relative)}}).excludes(); err == nil && !all.match("site", "/"+strings.TrimSuffix(relative, "/"), true) {
			t.Errorf("%q is not excluded", relative)
		}
	})
}
