package params

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/roster"
)

// Attach returns hosts with their Vars merged from every parameter source that needs no login.
// It leaves out, with a warning, the vars that only a login could settle.
func Attach(ctx context.Context, c *config.Config, hosts []*roster.Host) ([]*roster.Host, error) {
	store, err := New(c)
	if err != nil {
		return nil, err
	}
	answers, err := store.classify(ctx, c, hosts)
	if err != nil {
		return nil, err
	}
	leftOut := map[string]bool{}
	merged := make([]*roster.Host, len(hosts))
	for i, h := range hosts {
		facts := store.Known(h, classifier.Answer{})
		if answers != nil {
			facts.Answer = *answers[i]
		}
		vars, unknown, err := store.knownVars(facts)
		if err != nil {
			return nil, err
		}
		for _, key := range unknown {
			leftOut[key] = true
		}
		merged[i] = WithVars(h, vars)
	}
	if len(leftOut) > 0 {
		keys := strings.Join(slices.Sorted(maps.Keys(leftOut)), ", ")
		c.Warn("these vars are left out, because they depend on facts that need a login: " + keys)
	}
	return merged, nil
}

// classify returns nil unless the classifier is a source.
func (s *Store) classify(ctx context.Context, c *config.Config, hosts []*roster.Host) ([]*classifier.Answer, error) {
	if !s.usesClassifier {
		return nil, nil
	}
	program, err := classifier.New(c.Tops)
	if err != nil {
		return nil, err
	}
	return program.ClassifyAll(ctx, hosts)
}

// knownVars is like Vars for a host that nobody has logged in to. It leaves out each top-level var
// that a source such as os_family could override, because the default might be wrong for that host.
func (s *Store) knownVars(f Facts) (vars *tree.Node, unknown []string, _ error) {
	for _, source := range s.allSources() {
		if s.needsLogin(source, unknown) {
			keys, err := s.keysOf(source)
			if err != nil {
				return nil, nil, err
			}
			unknown = append(unknown, keys...)
			continue
		}
		layers, err := s.layersOf(source, f, vars)
		if err != nil {
			return nil, nil, err
		}
		for _, l := range layers {
			vars = l.over(vars)
			unknown = slices.DeleteFunc(unknown, l.replaces)
		}
	}
	if vars == nil || len(unknown) == 0 {
		return vars, nil, nil
	}
	unknown = slices.DeleteFunc(unknown, func(key string) bool { return vars.Get(key) == nil })
	known := *vars
	known.Items = slices.DeleteFunc(
		slices.Clone(vars.Items),
		func(d *tree.Node) bool { return slices.Contains(unknown, d.Key) },
	)
	return &known, unknown, nil
}

// needsLogin reports whether a source is a fact that is read from the host, or is part of one of the unknown vars.
func (s *Store) needsLogin(source string, unknown []string) bool {
	if path, isVar := strings.CutPrefix(source, varsPrefix); isVar {
		top, _, _ := strings.Cut(path, ".")
		return slices.Contains(unknown, top) || slices.Contains(unknown, path)
	}
	return slices.Contains(s.hostFacts, source)
}

// keysOf returns the top-level vars that a source sets for any of its values.
func (s *Store) keysOf(source string) ([]string, error) {
	if s.dir == "" {
		return nil, nil
	}
	return s.sourceKeys.Get(source, func() (keys []string, _ error) {
		layers, err := s.everyLayer(filepath.Join(s.dir, "parameters", source))
		for _, l := range layers {
			if l.values == nil {
				continue
			}
			for _, d := range l.values.Items {
				keys = append(keys, d.Key)
			}
		}
		slices.Sort(keys)
		return slices.Compact(keys), err
	})
}
