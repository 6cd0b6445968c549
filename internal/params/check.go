package params

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/yamlfile"
)

// EachYAML calls visit for each YAML file beneath a folder of the config, and returns their errors.
func (s *Store) EachYAML(folder string, visit func(path string) error) (files int, errs []error) {
	err := fs.WalkDir(os.DirFS(filepath.Join(s.dir, folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if ext := filepath.Ext(name); err == nil && !entry.IsDir() && (ext == ".yaml" || ext == ".yml") {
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
	return s.EachYAML("parameters", func(path string) error {
		_, err := readLayer(path)
		return err
	})
}

func readLayer(path string) (*layer, error) {
	d, err := yamlfile.Load(path)
	dec := yamlfile.Decoder{Err: err}
	return decodeLayer(&dec, d), dec.Err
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
