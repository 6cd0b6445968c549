package roster

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// A narrow listing asks the clouds only for the instances that a target can select, instead of the whole fleet.
// This file works out what to ask for, and whether the answer was enough.

// CloudNames returns patterns for [providers.Query] that find every instance that the target can select, and every
// other instance with the same name. It returns nil if the whole fleet must be listed, which is always so for a config
// with no IDShapes. After listing by the patterns, check [Selection.NeedsWholeFleet].
func (c *Config) CloudNames(s string) []string {
	t, err := target.Parse(s)
	if err != nil || t.Bounds() == nil || c.usesNameFrom() {
		return nil
	}
	// Excluded names are asked for too, so that a mistyped one can be told from a real one.
	words := slices.Concat(t.Bounds(), t.Excluded)
	if slices.ContainsFunc(words, c.idShapes().mayMeanID) || slices.ContainsFunc(words, isIPAddress) {
		return nil
	}
	return namePatterns(words, c.idShapes())
}

func isIPAddress(word string) bool {
	_, err := netip.ParseAddr(word)
	return err == nil
}

// NamesOnlyMachines reports whether a target is limited to the names of machines in the config.
// It then selects no instance, so no source needs to be listed for it.
func (c *Config) NamesOnlyMachines(s string) bool {
	t, err := target.Parse(s)
	return err == nil && c.namesOnlyMachines(t)
}

func (c *Config) namesOnlyMachines(t *target.Target) bool {
	if t.Bounds() == nil {
		return false
	}
	machines := nameSet{}
	for _, e := range c.Hosts {
		machines[e.Name] = e.Address != "" && !glob.HasWildcard(e.Name)
	}
	return !slices.ContainsFunc(t.Bounds(), func(word string) bool { return !machines[word] })
}

// namePatterns returns the patterns that find every instance which one of the words can select.
func namePatterns(words []string, shapes idShapes) []string {
	all := slices.Clone(words)
	for _, word := range words {
		// "web-i-0a*" selects the instance that is named "web" in the cloud, if that name is a duplicate.
		if !glob.HasWildcard(word) {
			continue
		}
		start := glob.LiteralStart(word)
		for ending := range target.Endings(start) {
			if ending != start && shapes.mayStartID(ending) {
				all = append(all, strings.TrimSuffix(start, "-"+ending))
			}
		}
	}
	return patternsFor(all, cloudNamePattern)
}

// CloudFacts returns facts for [providers.Query] that find every instance that the target can select, or no facts if
// the whole fleet must be listed. Such a query misses other instances with the same names, which decide whether a name
// is a duplicate. So after listing by the facts, list by [Selection.SameNamePatterns] as well.
func (c *Config) CloudFacts(s string) map[string][]string {
	t, err := target.Parse(s)
	if err != nil || c.usesNameFrom() {
		return nil
	}
	if slices.ContainsFunc(slices.Concat(t.Literals, t.Excluded), c.idShapes().mayMeanID) {
		return nil
	}
	r, err := c.compile()
	if err != nil {
		return nil
	}
	return t.FactBounds(r.exactGroupTarget)
}

// SameNamePatterns returns patterns for [providers.Query] that find every instance with the same name as a selected
// host, and every instance that the target names. After listing by the patterns, check [Selection.NeedsWholeFleet].
func (s *Selection) SameNamePatterns() []string {
	const maxPatterns = 200
	words := slices.Concat(s.target.Literals, s.target.Excluded)
	for _, h := range s.Hosts {
		words = append(words, h.BareName)
	}
	if patterns := patternsFor(words, cloudNamePattern); len(patterns) <= maxPatterns {
		return patterns
	}
	// Clouds limit the number of patterns in a query. The names in a large selection differ mostly in their numbers, so
	// replacing each number with a wildcard leaves few patterns.
	return patternsFor(words, func(word string) string {
		return cloudNamePattern(numbers.ReplaceAllString(word, "*"))
	})
}

var numbers = regexp.MustCompile(`\d+`)

// usesNameFrom reports whether some hosts are named by a fact other than their name in the cloud.
func (c *Config) usesNameFrom() bool {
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

// anyShape reports whether some driver's shape passes a test. With no shapes it reports true, because any word may then
// be an id.
func (shapes idShapes) anyShape(test func(providers.IDShape) bool) bool {
	return len(shapes) == 0 || slices.ContainsFunc(shapes, test)
}

// mayStartID reports whether an id could start with prefix.
func (shapes idShapes) mayStartID(prefix string) bool {
	return shapes.anyShape(func(s providers.IDShape) bool { return s.FitsPrefix(prefix) })
}

// mayMeanID reports whether a name or glob could select an instance by its id, which a query by name would miss.
func (shapes idShapes) mayMeanID(word string) bool {
	return shapes.mayEndInID(word) || shapes.mayMatchID(word)
}

// mayEndInID reports whether word could be an id or NAME-ID. No filter on names finds that instance.
func (shapes idShapes) mayEndInID(word string) bool {
	for ending := range target.Endings(word) {
		if shapes.anyShape(func(s providers.IDShape) bool { return s.Fits(ending) }) {
			return true
		}
	}
	return false
}

// mayMatchID reports whether word could select an instance that has no name, and so is named by its id.
func (shapes idShapes) mayMatchID(word string) bool {
	return shapes.mayStartID(glob.LiteralStart(word))
}

var wildcards = regexp.MustCompile(`\*+`)

// cloudNamePattern returns a pattern for every cloud name that safeName could have turned into word. A '-' may have
// replaced any text, and any text may have been trimmed from the start. So "web-1" gives "*web*1".
func cloudNamePattern(word string) string {
	if before, _, hasClass := strings.Cut(word, "["); hasClass {
		word = before + "*"
	}
	pattern := strings.Map(func(r rune) rune {
		if r == '-' || !isNameRune(r) {
			return '*'
		}
		return r
	}, word)
	return wildcards.ReplaceAllString("*"+pattern, "*")
}

// NeedsWholeFleet reports whether a selection made from a listing by
// [Config.CloudNames] or [Config.CloudFacts] could differ from one made from the whole fleet.
func (s *Selection) NeedsWholeFleet() bool {
	stopped := map[string]bool{}
	for _, h := range s.Stopped {
		stopped[h.BareName] = true
	}
	// A name that matched nothing and ends in a number may be NAME-ID after all, since emulators give short ids.
	mayHoldID := func(name string) bool { return endsInNumber.MatchString(name) && !stopped[name] }
	// An instance that was not listed may be a host's jump host, or may own the id in its name.
	dependsOnOthers := func(h *Host) bool {
		nameMayHoldID := h.BareName != h.InstanceID() && s.shapes.mayEndInID(h.BareName)
		return h.Route.Via != "" || nameMayHoldID
	}
	return len(s.EmptyGroups) > 0 || len(s.Addresses) > 0 ||
		slices.ContainsFunc(slices.Concat(s.Hosts, s.Stopped), dependsOnOthers) ||
		slices.ContainsFunc(s.Unmatched, mayHoldID)
}

var endsInNumber = regexp.MustCompile(`-\d+$`)
