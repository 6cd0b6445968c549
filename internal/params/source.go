package params

import (
	"path/filepath"
	"strings"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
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

// sourceLayers returns, for each value of a fact, the entries that match it and then its file.
func (s *Store) sourceLayers(folder, fact string, f Facts) (layers []*layer, err error) {
	files, err := s.sourceFiles.Get(folder, func() (*sourceFiles, error) { return s.readSource(folder) })
	if err != nil {
		return nil, err
	}
	for _, value := range f.Get(fact) {
		for _, i := range files.globs.Matching(value) {
			layers = append(layers, files.entries[i])
		}
		layers, err = s.fileLayers(layers, folder, value)
		if err != nil {
			return nil, err
		}
	}
	// Globs are matched against the name alone, so an id finds only the entry that spells it.
	for _, id := range f.idsAmong(fact, &files.words) {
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

func (s *Store) readSource(folder string) (*sourceFiles, error) {
	files := &sourceFiles{byKey: map[string]*layer{}}
	names, err := s.folders.Names(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		files.words.Add(strings.TrimSuffix(name, filepath.Ext(name)))
	}
	path, err := s.folders.FindYAML(filepath.Dir(folder), filepath.Base(folder))
	dec := yamlfile.Decoder{Err: err}
	var root *roster.Data
	if path != "" {
		root, dec.Err = yamlfile.Load(path)
	}
	var globs []target.Glob
	for _, d := range dec.Map(root) {
		glob, err := target.NewGlob(d.Key)
		if err != nil {
			dec.Fail(d, "%w", err)
		}
		files.byKey[d.Key] = decodeLayer(&dec, d)
		files.words.Add(d.Key)
		globs, files.entries = append(globs, glob), append(files.entries, files.byKey[d.Key])
	}
	files.globs = target.NewGlobIndex(globs)
	return files, dec.Err
}
