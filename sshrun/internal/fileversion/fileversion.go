// Package fileversion tells a long-lived process that a file of keys has changed since it was read.
package fileversion

import "os"

// A Version changes when its file is written. It is zero for a file that does not exist.
type Version struct{ size, modified int64 }

// Of returns the current version of a file.
func Of(path string) Version {
	info, err := os.Stat(path)
	if err != nil {
		return Version{}
	}
	return Version{size: info.Size(), modified: info.ModTime().UnixNano()}
}

// Exists reports whether there was such a file.
func (v Version) Exists() bool { return v != Version{} }
