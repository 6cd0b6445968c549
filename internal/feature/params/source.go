package params

import (
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// A sourceIndex describes what one parameter source has on disk. For the source "os", this is the entries of
// parameters/os.yaml, whose keys are globs, and the files in the folder parameters/os, one for each value.
type sourceIndex struct {
	entries []*layer
	// globs holds the key of each entry, at the same position.
	globs      *target.GlobIndex
	entryByKey map[string]*layer
	// names are the entries' keys and the files' base names. Any of them may be an instance id.
	names target.Words
}

// matchingLayers returns a source's layers for a host.
// For each of the host's values, these are the entries that match the value, and then the value's own file.
func (s *Store) matchingLayers(folder, source string, f Facts, vars *tree.Node) (layers []*layer, err error) {
	index, err := s.indexOf(folder)
	if err != nil {
		return nil, err
	}
	values, err := f.valuesOf(source, vars)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		isDuplicateName := isNameFact(source) && f.Host.Name != value
		for _, i := range index.matching(value, isDuplicateName) {
			layers = append(layers, index.entries[i])
		}
		layers, err = s.appendFileLayer(layers, folder, value)
		if err != nil {
			return nil, err
		}
	}
	// Globs are matched only against the host's name. An instance id must be written out in full.
	for _, id := range f.instanceIDsIn(&index.names, source) {
		if entry := index.entryByKey[id]; entry != nil {
			layers = append(layers, entry)
		}
		layers, err = s.appendFileLayer(layers, folder, id)
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

// allLayers returns a source's layers for all of its values.
func (s *Store) allLayers(folder string) ([]*layer, error) {
	index, err := s.indexOf(folder)
	if err != nil {
		return nil, err
	}
	layers := slices.Clone(index.entries)
	names, err := s.folders.Names(folder)
	for _, name := range names {
		layers, err = s.appendFileLayer(layers, folder, trimExtension(name))
		if err != nil {
			return nil, err
		}
	}
	return layers, err
}

// matching returns the positions of the entries whose globs match a value.
// As in a target, "web-*" also matches an instance that has the duplicate name "web".
func (index *sourceIndex) matching(value string, isDuplicateName bool) []int {
	positions := index.globs.Matching(value)
	if isDuplicateName {
		positions = append(positions, index.globs.Matching(value+"-")...)
		slices.Sort(positions)
	}
	return slices.Compact(positions)
}

// indexOf returns the index of the source whose folder is given. The folder need not exist.
func (s *Store) indexOf(folder string) (*sourceIndex, error) {
	return s.sourceIndexes.Get(folder, func() (*sourceIndex, error) { return s.readIndex(folder) })
}

func (s *Store) readIndex(folder string) (*sourceIndex, error) {
	path, err := s.findLayerFile(filepath.Dir(folder), filepath.Base(folder))
	if err != nil {
		return nil, err
	}
	index, err := readSourceFile(path)
	if err != nil {
		return nil, err
	}
	names, err := s.folders.Names(folder)
	for _, name := range names {
		index.names.Add(trimExtension(name))
	}
	return index, err
}

// readSourceFile indexes the entries of a file such as parameters/os.yaml. If path is "", the index is empty.
func readSourceFile(path string) (*sourceIndex, error) {
	var dec yamlfile.Decoder
	var root *tree.Node
	if path != "" {
		root, dec.Err = yamlfile.LoadByExtension(path)
	}
	index := &sourceIndex{entryByKey: map[string]*layer{}}
	var globs []glob.Glob
	for _, d := range dec.Map(root) {
		pattern, err := glob.New(d.Key)
		if err != nil {
			dec.Fail(d, "%w", err)
		}
		globs = append(globs, pattern)
		entry := decodeEntry(&dec, d)
		index.entries = append(index.entries, entry)
		index.entryByKey[d.Key] = entry
		index.names.Add(d.Key)
	}
	index.globs = target.NewGlobIndex(globs)
	return index, dec.Err
}
