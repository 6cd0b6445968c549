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

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/roster"
)

// These parameter sources are not facts.
const (
	defaultsSource   = ""
	configSource     = "config"
	classifierSource = "classifier"
)

// A Store reads each file of a config folder once. It is safe for concurrent use.
type Store struct {
	dir         string
	sources     []string
	filesSwitch []string
	commands    []factCommand
	// usesClassifier is set if the classifier is a source.
	// It is not if the config has a fact of that name, which then takes its place.
	usesClassifier bool
	// hostFacts are the facts that are read from hosts.
	hostFacts []string

	folders     Folders
	layers      lazy.Cache[*layer]
	sourceFiles lazy.Cache[*sourceFiles]
	sourceKeys  lazy.Cache[[]string]
	fileChoices func() (*target.Words, error)
}

// New reads the settings of c that bear on parameters. Files are read when they are needed.
func New(c *config.Config) (*Store, error) {
	s := &Store{
		dir:         c.Dir,
		sources:     []string{"osarch", "os_family", "os", "osfinger", "provider", "profile", configSource, "id"},
		filesSwitch: []string{"id", "os_family"},
		hostFacts:   roster.SystemFacts(),
	}
	s.fileChoices = sync.OnceValues(s.readFileChoices)
	var dec yamlfile.Decoder
	facts := builtInFacts()
	for _, d := range dec.Map(c.Facts) {
		s.commands = append(s.commands, decodeFact(&dec, d))
		s.hostFacts = append(s.hostFacts, d.Key)
		facts = append(facts, d.Key)
	}
	if c.FilesSwitch != nil {
		s.filesSwitch = decodeSources(&dec, c.FilesSwitch, facts)
	}
	if c.ParameterSources != nil {
		s.sources = decodeSources(&dec, c.ParameterSources, append(facts, configSource, classifierSource))
	}
	s.usesClassifier = slices.Contains(s.sources, classifierSource) && !slices.Contains(facts, classifierSource)
	if s.usesClassifier && c.Tops.Get("command") == nil {
		dec.Fail(c.ParameterSources, "classifier is a source, and there is no tops.command")
	}
	return s, dec.Err
}

// decodeSources reads a list of tags, vars and known names.
func decodeSources(dec *yamlfile.Decoder, list *tree.Node, known []string) []string {
	return yamlfile.Each(list, func(d *tree.Node) string {
		if strings.HasPrefix(d.Text, "tag.") && roster.IsFact(d.Text) || strings.HasPrefix(d.Text, varsPrefix) && d.Text != varsPrefix {
			return d.Text
		}
		return dec.Choice(d, known...)
	})
}

// TagRule returns the rule for the tags in parameter_sources and files_switch.
// With a mistyped key there, every host would get the default values and files.
func TagRule(c *config.Config) (rule roster.Rule) {
	for _, d := range slices.Concat(yamlfile.OneOrMore(c.ParameterSources), yamlfile.OneOrMore(c.FilesSwitch)) {
		if strings.HasPrefix(d.Text, "tag.") {
			rule.Tags = append(rule.Tags, roster.Setting[string]{Value: d.Text, Origin: d.Origin})
		}
	}
	return rule
}

// Vars merges a host's parameters.
func (s *Store) Vars(f Facts) (*tree.Node, error) {
	var vars *tree.Node
	for _, source := range s.allSources() {
		layers, err := s.layersOf(source, f, vars)
		if err != nil {
			return nil, err
		}
		for _, l := range layers {
			vars = l.over(vars)
		}
	}
	return vars, nil
}

// allSources returns the sources, the weakest first.
func (s *Store) allSources() []string { return append([]string{defaultsSource}, s.sources...) }

// layersOf returns one source's layers for a host, which has these vars so far.
func (s *Store) layersOf(source string, f Facts, vars *tree.Node) ([]*layer, error) {
	switch {
	case source == configSource:
		return []*layer{{values: f.Host.Vars}}, nil
	case source == classifierSource && s.usesClassifier:
		var dec yamlfile.Decoder
		l := plainLayer(&dec, f.Answer.Parameters)
		return []*layer{l}, dec.Err
	case s.dir == "":
		return nil, nil
	}
	root := filepath.Join(s.dir, "parameters")
	if entries, err := s.folders.List(root); len(entries) == 0 {
		return nil, err
	}
	if source == defaultsSource {
		return s.fileLayers(nil, root, "defaults")
	}
	return s.sourceLayers(filepath.Join(root, source), source, f, vars)
}

// WithVars returns h with other Vars, and leaves h itself as it is.
func WithVars(h *roster.Host, vars *tree.Node) *roster.Host {
	if vars == h.Vars {
		return h
	}
	c := *h
	c.Vars = vars
	return &c
}
