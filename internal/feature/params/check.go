package params

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// EachFile calls visit for each file beneath a folder of the config that has one
// of the extensions, and returns their errors.
func (s *Store) EachFile(folder string, extensions []string, visit func(path string) error) (files int, errs []error) {
	err := fs.WalkDir(os.DirFS(filepath.Join(s.dir, folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains(extensions, filepath.Ext(name)) {
			files, errs = files+1, append(errs, visit(filepath.Join(s.dir, folder, name)))
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	return files, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// CheckLayers reads every file of parameters, whichever hosts it is for.
func (s *Store) CheckLayers() (files int, _ []error) {
	return s.EachFile("parameters", []string{".yaml", ".yml", ".json"}, func(path string) error {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		_, err := s.findFile(filepath.Dir(path), name)
		if err != nil {
			return err
		}
		if filepath.Dir(path) == filepath.Join(s.dir, "parameters") && name != "defaults" {
			_, err = readEntries(path)
		} else {
			_, err = readLayer(path)
		}
		return err
	})
}

// HasSource reports whether any folder in files/ has a source.
func (s *Store) HasSource(source string) bool {
	root := filepath.Join(s.dir, "files")
	choices, _ := s.folders.Names(root) // a folder that cannot be read has none
	return slices.ContainsFunc(choices, func(choice string) bool {
		_, err := os.Stat(filepath.Join(root, choice, source))
		return err == nil
	})
}
