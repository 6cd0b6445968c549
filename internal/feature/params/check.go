package params

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// EachFile calls visit for each file that is under a folder of the config and has one of the extensions.
// It returns the number of files, and all the errors. A missing folder is not an error.
func (s *Store) EachFile(folder string, extensions []string, visit func(path string) error) (files int, errs []error) {
	root := filepath.Join(s.dir, folder)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains(extensions, filepath.Ext(name)) {
			return err
		}
		files++
		if err := visit(filepath.Join(root, name)); err != nil {
			errs = append(errs, err)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	return files, errs
}

// CheckLayers parses every file in parameters/, whichever hosts it applies to.
// It returns the number of files, and their errors.
func (s *Store) CheckLayers() (files int, _ []error) {
	return s.EachFile("parameters", layerExtensions, func(path string) error {
		dir := filepath.Dir(path)
		name := trimExtension(filepath.Base(path))
		_, err := s.findLayerFile(dir, name) // this fails if the name exists with two extensions
		if err != nil {
			return err
		}
		isSourceFile := dir == filepath.Join(s.dir, "parameters") && name != "defaults"
		if isSourceFile {
			_, err = readSourceFile(path)
		} else {
			_, err = readLayer(path)
		}
		return err
	})
}

func trimExtension(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// HasSource reports whether a step's source exists in any of the folders in files/.
func (s *Store) HasSource(source string) bool {
	root := filepath.Join(s.dir, "files")
	folders, _ := s.folders.Names(root) // if files/ cannot be read, no source exists
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, err := os.Stat(filepath.Join(root, folder, source))
		return err == nil
	})
}
