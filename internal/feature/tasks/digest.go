package tasks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// digestFiles returns a digest that changes if any file that an apply may read is added, removed or modified.
// With byContent, it is the same for two checkouts of the same files.
func digestFiles(configDirs []string, byContent bool) string {
	sum := sha256.New()
	addFile := func(name, _ string, info fs.FileInfo) {
		fmt.Fprintf(sum, "%q %s %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano())
	}
	if byContent {
		addFile = func(name, path string, info fs.FileInfo) {
			fmt.Fprintf(sum, "%q %d\n", name, info.Size())
			if !info.Mode().IsRegular() {
				return
			}
			if file, err := os.Open(path); err == nil {
				defer file.Close()
				_, _ = io.Copy(sum, file)
			}
		}
	}
	for _, dir := range configDirs {
		for _, name := range []string{"top.yaml", "top.yml", "tasks", "files", "parameters"} {
			walkFiles(dir, name, 0, addFile)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// walkFiles visits a file, or the files in a folder. It skips what cannot be read, because an apply reports that itself.
func walkFiles(configDir, name string, links int, visit func(name, path string, info fs.FileInfo)) {
	const maxLinks = 2 // on one path, which ends a loop of links
	path := filepath.Join(configDir, name)
	info, err := os.Stat(path)
	if err != nil || links > maxLinks {
		return
	}
	if !info.IsDir() {
		visit(name, path, info)
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		switch {
		case entry.Name() == ".git":
		case entry.Type()&fs.ModeSymlink != 0:
			walkFiles(configDir, filepath.Join(name, entry.Name()), links+1, visit)
		default:
			walkFiles(configDir, filepath.Join(name, entry.Name()), links, visit)
		}
	}
}
