package roster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/target"
)

var (
	// mayBeID matches a name or glob that could select an instance named by its id.
	mayBeID = regexp.MustCompile(`^(\d*|i|i-[0-9a-f]*)([*?\[]|$)`)
	// endsInID matches names that could be an id or NAME-INSTANCEID. GCE's ids are random 64-bit numbers.
	endsInID  = regexp.MustCompile(`(^|-)(i-[0-9a-f]+|\d{10,})$`)
	endsInNum = regexp.MustCompile(`-\d+$`)
	wildcards = regexp.MustCompile(`\*+`)
)

// CloudNames returns patterns for [providers.Query] that find every instance
// that the target can select, with its twins, or nil if everything must be listed.
// After listing by them, check [Selection.NeedsWholeFleet].
func (c *Config) CloudNames(s string) []string {
	t, err := target.Parse(s)
	if err != nil || t.Bounds() == nil || slices.ContainsFunc(c.Providers, func(p *Provider) bool { return p.NameFrom != nil }) {
		return nil
	}
	var patterns []string
	// Excluded names are asked for too, so that a mistyped one can be told from a real one.
	for _, word := range slices.Concat(t.Bounds(), t.Excluded) {
		if mayBeID.MatchString(word) || endsInID.MatchString(word) {
			return nil
		}
		patterns = append(patterns, widen(word))
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// widen undoes safeName as far as a pattern can: a '-' may stand for any text, and any may have led the name.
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
// [Config.CloudNames] could differ from one made from everything.
func (s *Selection) NeedsWholeFleet() bool {
	dependsOnOthers := func(h *Host) bool { return h.Route.Via != "" || endsInID.MatchString(h.BareName) }
	mayHoldID := func(name string) bool {
		return endsInNum.MatchString(name) && !slices.ContainsFunc(s.Stopped, func(h *Host) bool { return h.BareName == name })
	}
	return slices.ContainsFunc(s.Hosts, dependsOnOthers) || slices.ContainsFunc(s.Unmatched, mayHoldID)
}
