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
	// maxFilters bounds the filters, each of which needs a listing of its own.
	// Beyond it, one listing with no filter is cheaper.
	maxFilters = 8
)

// A narrowing is as much of a query as the API can be asked for.
type narrowing struct {
	// An instance is wanted if it passes any of the filters, and is in any of the zones. None means all.
	filters, zones []string
}

func canFilter(fact string) bool { return fact == "zone" || labelFact.MatchString(fact) }

func narrowingFor(q providers.Query) (n narrowing) {
	if checkPlaces(q.Facts["zone"]...) == nil {
		n.zones = q.Facts["zone"]
	}
	// A filter cannot hold both a regular expression and an equality.
	n.filters = nameFilters(q.Names)
	if labels := labelFilter(q.Facts); n.filters == nil && labels != "" && len(labels) <= maxFilterLength {
		n.filters = []string{labels}
	}
	return n
}

// causes reports whether a listing with no narrowing might not have failed with err.
// A zone that a target names may be another cloud's, or be barred by a policy.
func (n narrowing) causes(err error) bool {
	return errors.Is(err, errFilterQuota) || len(n.filters)+len(n.zones) > 0 && errors.Is(err, errBadRequest) ||
		len(n.zones) > 0 && (errors.Is(err, providers.ErrDenied) || errors.Is(err, errNotFound))
}

// nameFilters shares the patterns out among as few filters as will hold them.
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

// These admit only text that needs no escaping in a filter.
var (
	labelFact  = regexp.MustCompile(`^tag\.[A-Za-z][\w-]*$`)
	labelValue = regexp.MustCompile(`^[\w-]+$`)
)

// labelFilter tests all the labels that have one value, or else one label that has several.
// So it never mixes AND with OR.
func labelFilter(facts map[string][]string) string {
	var all []string
	either := ""
	for _, fact := range slices.Sorted(maps.Keys(facts)) {
		var tests []string
		for _, value := range facts[fact] {
			if labelValue.MatchString(value) {
				tests = append(tests, fmt.Sprintf("(labels.%s = %q)", strings.TrimPrefix(fact, "tag."), value))
			}
		}
		switch {
		case !labelFact.MatchString(fact) || len(tests) < len(facts[fact]):
		case len(tests) == 1:
			all = append(all, tests[0])
		default:
			either = strings.Join(tests, " OR ")
		}
	}
	if all == nil {
		return either
	}
	return strings.Join(all, " ")
}
