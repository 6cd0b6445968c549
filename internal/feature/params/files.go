package params

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/target"
)

// A File is what a step's source comes to on one host.
type File struct {
	// Relative is "" for a source that is a file, and else the path inside the source folder.
	Relative string
	Path     string
	// Tried lists the places looked at, from the config folder. The last is the one used.
	Tried []string
}

// Files looks up a source under files/: the file, or each file of the folder.
func (s *Store) Files(source string, f Facts, vars *tree.Node) ([]File, error) {
	folders, err := s.fileChoices()
	if err != nil {
		return nil, err
	}
	var choices []string
	for _, name := range s.filesSwitch {
		values, err := f.values(name, vars)
		if err != nil {
			return nil, err
		}
		ids := f.idsAmong(name, folders)
		slices.Reverse(ids) // here the first one wins
		choices = slices.Concat(choices, ids, values)
	}
	// All facts share these folders, and a tag could spell the id of another instance.
	choices = slices.DeleteFunc(choices, f.Host.IsAnothersID)
	files, err := s.lookUp(append(choices, "default"), path.Clean(source), "")
	if err == nil && len(files) == 0 {
		return nil, fmt.Errorf("the source %s is a folder with no file in it", source)
	}
	return files, err
}

// readFileChoices returns the names of the folders in files/.
func (s *Store) readFileChoices() (*target.Words, error) {
	words := new(target.Words)
	names, err := s.folders.Names(filepath.Join(s.dir, "files"))
	for _, name := range names {
		words.Add(name)
	}
	return words, err
}

func (s *Store) lookUp(choices []string, source, relative string) ([]File, error) {
	name := path.Join(source, relative)
	if strings.Count(relative, "/") > 100 {
		return nil, fmt.Errorf("%s is past the limit of 100 levels", source)
	}
	var tried []string
	var children map[string]bool
	for _, choice := range choices {
		tried = append(tried, "files/"+choice+"/"+name)
		found, isDir, err := s.folders.Find(filepath.Join(s.dir, "files"), append([]string{choice}, strings.Split(name, "/")...)...)
		switch {
		case err != nil:
			return nil, err
		case isDir:
			entries, err := s.folders.List(found)
			if err != nil {
				return nil, err
			}
			if children == nil {
				children = map[string]bool{}
			}
			maps.Copy(children, entries)
		case found != "" && children == nil:
			return []File{{relative, found, tried}}, nil
		}
	}
	if children == nil {
		return nil, fmt.Errorf("there is no source %s; tried %s", name, strings.Join(tried, ", "))
	}
	var files []File
	for _, child := range slices.Sorted(maps.Keys(children)) {
		more, err := s.lookUp(choices, source, path.Join(relative, child))
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}
