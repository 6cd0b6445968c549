// Package params chooses data and files for a host by its facts.
//
// A fact's value comes from a cloud or a host, so it is only ever compared with
// the names of entries that exist, and never joined into a path.
package params

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// A Store reads each file of a config folder once. It is safe for concurrent use.
type Store struct {
	dir         string
	sources     []string
	filesSwitch []string
	commands    []factCommand

	folders     Folders
	layers      Cache[*layer]
	sourceFiles Cache[*sourceFiles]
	fileChoices func() (*target.Words, error)
}

// A layer is one file's values, and how they merge onto what came before.
type layer struct {
	values *roster.Data
	rule   roster.MergeRule
}

// New reads the settings of c that bear on parameters. Files are read when they are needed.
func New(c *config.Config) (*Store, error) {
	s := &Store{
		dir:         c.Dir,
		sources:     []string{"osarch", "os_family", "os", "osfinger", "provider", "profile", "config", "id"},
		filesSwitch: []string{"id", "os_family"},
	}
	s.fileChoices = sync.OnceValues(s.readFileChoices)
	var dec yamlfile.Decoder
	facts := slices.Concat(roster.FactNames(), osFacts, []string{"id"})
	for _, d := range dec.Map(c.Facts) {
		if slices.Contains(facts, d.Key) && !slices.Contains(redefinable, d.Key) || d.Key == "config" || !factName.MatchString(d.Key) {
			dec.Fail(d, "%q cannot name a fact: it is built in, or is not letters, digits and _", d.Key)
		}
		s.commands, facts = append(s.commands, factCommand{d.Key, dec.String(d)}), append(facts, d.Key)
	}
	names := func(list *roster.Data, known []string) []string {
		return yamlfile.Each(list, func(d *roster.Data) string {
			if strings.HasPrefix(d.Text, "tag.") && roster.IsFact(d.Text) {
				return d.Text
			}
			return dec.Choice(d, known...)
		})
	}
	if c.ParameterSources != nil {
		s.sources = names(c.ParameterSources, append(facts, "config"))
	}
	if c.FilesSwitch != nil {
		s.filesSwitch = names(c.FilesSwitch, facts)
	}
	return s, dec.Err
}

// Vars merges a host's parameters.
func (s *Store) Vars(f Facts) (*roster.Data, error) {
	var vars *roster.Data
	for _, source := range append([]string{""}, s.sources...) {
		layers, err := s.layersOf(source, f)
		if err != nil {
			return nil, err
		}
		for _, l := range layers {
			vars = roster.Merge(vars, l.values, l.rule)
		}
	}
	return vars, nil
}

// Attach returns hosts with their Vars merged from every parameter source that needs no login.
func Attach(c *config.Config, hosts []*roster.Host) ([]*roster.Host, error) {
	store, err := New(c)
	if err != nil {
		return nil, err
	}
	merged := make([]*roster.Host, len(hosts))
	for i, h := range hosts {
		vars, err := store.Vars(Facts{Host: h, commands: store.commands})
		if err != nil {
			return nil, err
		}
		merged[i] = WithVars(h, vars)
	}
	return merged, nil
}

// WithVars returns h with other Vars, and leaves h itself as it is.
func WithVars(h *roster.Host, vars *roster.Data) *roster.Host {
	if vars == h.Vars {
		return h
	}
	c := *h
	c.Vars = vars
	return &c
}

// layersOf returns one source's layers for a host. The source "" is the defaults.
func (s *Store) layersOf(source string, f Facts) ([]*layer, error) {
	if source == "config" {
		return []*layer{{values: f.Host.Vars}}, nil
	}
	if s.dir == "" {
		return nil, nil
	}
	root := filepath.Join(s.dir, "parameters")
	if entries, err := s.folders.List(root); len(entries) == 0 {
		return nil, err
	}
	if source == "" {
		return s.fileLayers(nil, root, "defaults")
	}
	return s.sourceLayers(filepath.Join(root, source), source, f)
}

func (s *Store) fileLayers(layers []*layer, dir, name string) ([]*layer, error) {
	path, err := s.folders.FindYAML(dir, name)
	if path == "" {
		return layers, err
	}
	l, err := s.layers.Get(path, func() (*layer, error) { return readLayer(path) })
	return append(layers, l), err
}

func decodeLayer(dec *yamlfile.Decoder, d *roster.Data) *layer {
	for _, item := range dec.Map(d) {
		if !slices.Contains([]string{"values", "strategy", "merge_lists"}, item.Key) {
			dec.Fail(item, "unknown key %q; a layer has values, strategy and merge_lists, and its data goes under values", item.Key)
		}
	}
	l := &layer{rule: roster.MergeRule{
		Overwrite: dec.Choice(d.Get("strategy"), "recurse", "smart", "overwrite") == "overwrite",
		Lists:     dec.Bool(d.Get("merge_lists")),
	}}
	if len(dec.Map(d.Get("values"))) > 0 {
		l.values = d.Get("values")
	}
	return l
}
