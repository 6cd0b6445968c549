package roster

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// CloudNames returns patterns for [providers.Query] that find every instance
// that the target can select, with its twins, or nil if everything must be listed.
// It is always nil for a config with no IDShapes. After listing by them, check [Selection.NeedsWholeFleet].
func (c *Config) CloudNames(s string) []string {
	t, err := target.Parse(s)
	if err != nil || t.Bounds() == nil || c.renames() {
		return nil
	}
	// Excluded names are asked for too, so that a mistyped one can be told from a real one.
	words := slices.Concat(t.Bounds(), t.Excluded)
	if slices.ContainsFunc(words, c.idShapes().mayMeanID) {
		return nil
	}
	return namePatterns(words, c.idShapes())
}

// namePatterns returns the patterns that find every instance which one of the words can select.
func namePatterns(words []string, shapes idShapes) []string {
	all := slices.Clone(words)
	for _, word := range words {
		// "web-i-0a*" selects the instance that is named "web" in the cloud, if that name is a duplicate.
		start, _, isGlob := strings.Cut(word, "*")
		for ending := range target.Endings(start) {
			if isGlob && ending != start && shapes.allow(func(s providers.IDShape) bool { return s.FitsStart(ending) }) {
				all = append(all, strings.TrimSuffix(start, "-"+ending))
			}
		}
	}
	return patternsFor(all, widen)
}

// CloudFacts returns facts for [providers.Query] that find every instance that the target can select, or none if
// everything must be listed. They do not find its twins. So after listing by them, list by [Selection.SameNamePatterns]
// as well.
func (c *Config) CloudFacts(s string) map[string][]string {
	t, err := target.Parse(s)
	if err != nil || c.renames() || slices.ContainsFunc(slices.Concat(t.Literals, t.Excluded), c.idShapes().mayMeanID) {
		return nil
	}
	r, err := c.compile()
	if err != nil {
		return nil
	}
	return t.FactBounds(r.wholeGroupTarget)
}

// SameNamePatterns returns patterns for [providers.Query] that find the twins of the selected hosts, and every
// instance that the target names. After listing by them, check [Selection.NeedsWholeFleet].
func (s *Selection) SameNamePatterns() []string {
	const many = 200
	words := slices.Concat(s.target.Literals, s.target.Excluded)
	for _, h := range s.Hosts {
		words = append(words, h.BareName)
	}
	if patterns := patternsFor(words, widen); len(patterns) <= many {
		return patterns
	}
	// A cloud takes only so many patterns. The names of a large selection differ mostly in their numbers.
	return patternsFor(words, func(word string) string { return widen(numbers.ReplaceAllString(word, "*")) })
}

var numbers = regexp.MustCompile(`\d+`)

// renames reports whether some hosts are named by another fact than their name in the cloud.
func (c *Config) renames() bool {
	return slices.ContainsFunc(c.Providers, func(p *Provider) bool { return p.NameFrom != nil })
}

func patternsFor(words []string, pattern func(word string) string) (patterns []string) {
	for _, word := range words {
		patterns = append(patterns, pattern(word))
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// idShapes are the shapes that an id may have in some listing.
type idShapes []providers.IDShape

func (c *Config) idShapes() idShapes {
	if c.NeedsEveryID {
		return nil
	}
	return slices.Collect(maps.Values(c.IDShapes))
}

// allow reports whether some driver's ids pass a test. With no shapes, any word may be an id.
func (shapes idShapes) allow(test func(providers.IDShape) bool) bool {
	return len(shapes) == 0 || slices.ContainsFunc(shapes, test)
}

func (shapes idShapes) mayMeanID(word string) bool {
	return shapes.mayEndInID(word) || shapes.mayMatchID(word)
}

// mayEndInID reports whether word could be an id or NAME-ID. No filter on names finds that instance.
func (shapes idShapes) mayEndInID(word string) bool {
	for ending := range target.Endings(word) {
		if shapes.allow(func(s providers.IDShape) bool { return s.Fits(ending) }) {
			return true
		}
	}
	return false
}

// mayMatchID reports whether word could select an instance that has no name, and so is named by its id.
func (shapes idShapes) mayMatchID(word string) bool {
	start := word
	if wildcard := strings.IndexAny(word, "*?["); wildcard >= 0 {
		start = word[:wildcard]
	}
	return shapes.allow(func(s providers.IDShape) bool { return s.FitsStart(start) })
}

var wildcards = regexp.MustCompile(`\*+`)

// widen returns a pattern for every cloud name that safeName could have turned into word.
// A '-' may have replaced any text, and any text may have been trimmed from the start.
func widen(word string) string {
	if before, _, class := strings.Cut(word, "["); class {
		word = before + "*"
	}
	return wildcards.ReplaceAllString("*"+strings.Map(func(r rune) rune {
		if r == '-' || !nameRune(r) {
			return '*'
		}
		return r
	}, word), "*")
}

// NeedsWholeFleet reports whether a selection made from a listing by
// [Config.CloudNames] or [Config.CloudFacts] could differ from one made from everything.
func (s *Selection) NeedsWholeFleet() bool {
	stopped := map[string]bool{}
	for _, h := range s.Stopped {
		stopped[h.BareName] = true
	}
	// A name that matched nothing and ends in a number may be NAME-ID after all, since emulators give short ids.
	mayHoldID := func(name string) bool { return endsInNumber.MatchString(name) && !stopped[name] }
	// An instance that was not listed may be a host's jump host, or may own the id in its name.
	dependsOnOthers := func(h *Host) bool {
		return h.Route.Via != "" || h.BareName != h.InstanceID() && s.shapes.mayEndInID(h.BareName)
	}
	return len(s.EmptyGroups) > 0 || slices.ContainsFunc(slices.Concat(s.Hosts, s.Stopped), dependsOnOthers) ||
		slices.ContainsFunc(s.Unmatched, mayHoldID)
}

var endsInNumber = regexp.MustCompile(`-\d+$`)
