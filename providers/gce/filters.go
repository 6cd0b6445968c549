package gce

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/providers"
)

const (
	maxFilterLength = 2000
	// maxFilters limits the number of filter expressions, each of which needs its own listing.
	// With more expressions than this, one unfiltered listing is cheaper.
	maxFilters = 8
)

// A serverFilter is the part of a query that the API can evaluate. An instance passes if it matches any of the
// expressions and is in any of the zones. An empty list matches every instance.
type serverFilter struct {
	expressions []string
	zones       []string
}

func canFilter(fact string) bool { return fact == "zone" || labelFact.MatchString(fact) }

func serverFilterFor(q providers.Query) serverFilter {
	var f serverFilter
	if zones := q.Facts["zone"]; checkPathSegments(zones...) == nil {
		f.zones = zones
	}
	// One expression cannot hold both a regular expression and an equality, so labels are used only without names.
	f.expressions = nameFilters(q.Names)
	if f.expressions == nil {
		if labels := labelFilter(q.Facts); labels != "" && len(labels) <= maxFilterLength {
			f.expressions = []string{labels}
		}
	}
	return f
}

// mayHaveCaused reports whether the filter could be the cause of err, so that an unfiltered listing is worth trying.
func (f serverFilter) mayHaveCaused(err error) bool {
	switch {
	case errors.Is(err, errFilterQuota):
		return true
	case errors.Is(err, errBadRequest):
		return len(f.expressions) > 0 || len(f.zones) > 0
	case errors.Is(err, providers.ErrDenied), errors.Is(err, errNotFound):
		// A zone that a target names may belong to another cloud, or be denied by a policy.
		return len(f.zones) > 0
	}
	return false
}

// nameFilters packs the name patterns into as few filter expressions as possible. It returns nil if they do not fit.
func nameFilters(names []string) (filters []string) {
	const start, end = `name eq "(`, `)"`
	for _, name := range names {
		pattern := strings.ReplaceAll(name, "*", ".*")
		last := len(filters) - 1
		switch {
		case last >= 0 && len(filters[last])+len("|"+pattern) <= maxFilterLength:
			filters[last] = strings.TrimSuffix(filters[last], end) + "|" + pattern + end
		case len(filters) == maxFilters || len(start+pattern+end) > maxFilterLength:
			return nil
		default:
			filters = append(filters, start+pattern+end)
		}
	}
	return filters
}

// These patterns match only text that needs no escaping in a filter.
var (
	labelFact  = regexp.MustCompile(`^tag\.[A-Za-z][\w-]*$`)
	labelValue = regexp.MustCompile(`^[\w-]+$`)
)

// labelFilter returns an expression that requires every label that has a single value. If there is no such label,
// the expression allows any value of one label that has several. It never mixes AND with OR.
func labelFilter(facts map[string][]string) string {
	var allOf []string
	var anyOf string
	needsEscaping := func(value string) bool { return !labelValue.MatchString(value) }
	for _, fact := range slices.Sorted(maps.Keys(facts)) {
		if !labelFact.MatchString(fact) || slices.ContainsFunc(facts[fact], needsEscaping) {
			continue
		}
		var terms []string
		for _, value := range facts[fact] {
			terms = append(terms, fmt.Sprintf("(labels.%s = %q)", strings.TrimPrefix(fact, "tag."), value))
		}
		if len(terms) == 1 {
			allOf = append(allOf, terms[0])
		} else {
			anyOf = strings.Join(terms, " OR ")
		}
	}
	if allOf == nil {
		return anyOf
	}
	return strings.Join(allOf, " ")
}
