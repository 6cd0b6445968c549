package params

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// sourceFiles is what one parameter source has on disk: the entries of
// SOURCE.yaml, whose keys are globs, and a file for each value in the folder SOURCE.
type sourceFiles struct {
	entries []*layer
	globs   *target.GlobIndex // of the entries' keys
	byKey   map[string]*layer
	// words are the keys and the files' names, any of which may be an instance's id.
	words target.Words
}

// sourceLayers returns, for each value of a source, the entries that match it and then its file.
func (s *Store) sourceLayers(folder, source string, f Facts, vars *tree.Node) (layers []*layer, err error) {
	files, err := s.filesOf(folder)
	if err != nil {
		return nil, err
	}
	values, err := f.values(source, vars)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		for _, i := range files.matching(value, isName(source) && f.Host.Name != value) {
			layers = append(layers, files.entries[i])
		}
		layers, err = s.fileLayers(layers, folder, value)
		if err != nil {
			return nil, err
		}
	}
	// Globs are matched against the name alone, so an id finds only the entry that spells it.
	for _, id := range f.idsAmong(source, &files.words) {
		if entry := files.byKey[id]; entry != nil {
			layers = append(layers, entry)
		}
		layers, err = s.fileLayers(layers, folder, id)
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (s *Store) filesOf(folder string) (*sourceFiles, error) {
	return s.sourceFiles.Get(folder, func() (*sourceFiles, error) { return s.readSource(folder) })
}

// everyLayer returns a source's layers for all of its values.
func (s *Store) everyLayer(folder string) ([]*layer, error) {
	files, err := s.filesOf(folder)
	if err != nil {
		return nil, err
	}
	layers := slices.Clone(files.entries)
	names, err := s.folders.Names(folder)
	for _, name := range names {
		layers, err = s.fileLayers(layers, folder, strings.TrimSuffix(name, filepath.Ext(name)))
		if err != nil {
			return nil, err
		}
	}
	return layers, err
}

// matching returns the positions of the entries for a value. As in a target, "web-*" matches a duplicate named "web".
func (files *sourceFiles) matching(value string, isDuplicateName bool) []int {
	positions := files.globs.Matching(value)
	if isDuplicateName {
		positions = append(positions, files.globs.Matching(value+"-")...)
		slices.Sort(positions)
	}
	return slices.Compact(positions)
}

func (s *Store) readSource(folder string) (*sourceFiles, error) {
	path, err := s.findFile(filepath.Dir(folder), filepath.Base(folder))
	if err != nil {
		return nil, err
	}
	files, err := readEntries(path)
	if err != nil {
		return nil, err
	}
	names, err := s.folders.Names(folder)
	for _, name := range names {
		files.words.Add(strings.TrimSuffix(name, filepath.Ext(name)))
	}
	return files, err
}

// readEntries reads a source's own file. The path "" has no entries.
func readEntries(path string) (*sourceFiles, error) {
	var dec yamlfile.Decoder
	var root *tree.Node
	if path != "" {
		root, dec.Err = yamlfile.LoadByExtension(path)
	}
	files := &sourceFiles{byKey: map[string]*layer{}}
	var globs []glob.Glob
	for _, d := range dec.Map(root) {
		pattern, err := glob.New(d.Key)
		if err != nil {
			dec.Fail(d, "%w", err)
		}
		files.byKey[d.Key] = decodeEntry(&dec, d)
		files.words.Add(d.Key)
		globs = append(globs, pattern)
		files.entries = append(files.entries, files.byKey[d.Key])
	}
	files.globs = target.NewGlobIndex(globs)
	return files, dec.Err
}
