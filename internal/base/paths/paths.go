// Package paths turns the local paths that users write into absolute ones.
package paths

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Abs is like [From] for a path on the command line, which is relative to the working directory.
func Abs(path string) string { return From("", path) }

// From makes path absolute. It expands a leading ~ or ~user, and resolves a relative path against dir.
// An empty path stays empty.
func From(dir, path string) string {
	if path == "" {
		return ""
	}
	first, rest, _ := strings.Cut(path, "/")
	if name, ok := strings.CutPrefix(first, "~"); ok {
		if home := homeOf(name); home != "" {
			path = filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	abs, _ := filepath.Abs(path) // fails only if the working directory is gone
	return cmp.Or(abs, path)
}

// homeOf returns a user's home folder, or "" if there is no such user. An empty name means the current user.
func homeOf(name string) string {
	if name == "" {
		home, _ := os.UserHomeDir()
		return cmp.Or(home, "/")
	}
	u, err := user.Lookup(name)
	if err != nil {
		return ""
	}
	return u.HomeDir
}

// XDG returns roster's folder under the XDG base directory in an environment variable such as XDG_STATE_HOME.
// If the variable is not set to an absolute path, fallback is used as the base directory.
func XDG(variable, fallback string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "roster")
	}
	return Abs(fallback + "/roster")
}
