package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloudroster/roster/providers"
)

// EC2's limits on the filters of one request.
const (
	maxFilters      = 50
	maxFilterValues = 200
	maxFilterLength = 255
)

// filterNames maps each fact, other than a tag, to the name of its EC2 filter.
var filterNames = map[string]string{
	"cloud_name":    "tag:Name",
	"instance_id":   "instance-id",
	"zone":          "availability-zone",
	"type":          "instance-type",
	"image":         "image-id",
	"network":       "vpc-id",
	"private_ip":    "private-ip-address",
	"public_ip":     "ip-address",
	"subnet":        "subnet-id",
	"key_name":      "key-name",
	"scaling_group": "tag:" + scalingGroupTag,
}

// filterName returns the name of the EC2 filter for a fact, or "" if EC2 cannot filter by it.
func filterName(fact string) string {
	if key, ok := strings.CutPrefix(fact, "tag."); ok && isLiteral(key) {
		return "tag:" + key
	}
	return filterNames[fact]
}

// isLiteral reports whether a filter is sure to match s exactly as written, with no wildcard, escape or trimming.
func isLiteral(s string) bool {
	special := func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(`*?\`+string(unicode.ReplacementChar), r)
	}
	return s != "" && s == strings.TrimSpace(s) && !strings.ContainsFunc(s, special)
}

// filtersFor returns filters for as much of a query as one request can hold.
// Leaving a filter out is safe, because the request then only returns more instances.
func filtersFor(q providers.Query) (filters []types.Filter) {
	valuesLeft := maxFilterValues
	tooLong := func(value string) bool { return len(value) > maxFilterLength }
	add := func(name string, values []string) {
		isDuplicate := slices.ContainsFunc(filters, func(f types.Filter) bool { return *f.Name == name })
		fits := len(filters) < maxFilters && len(values) <= valuesLeft && !slices.ContainsFunc(values, tooLong)
		if len(values) > 0 && fits && !isDuplicate {
			filters = append(filters, types.Filter{Name: &name, Values: values})
			valuesLeft -= len(values)
		}
	}
	add("tag:Name", q.Names)
	notLiteral := func(value string) bool { return !isLiteral(value) }
	for _, fact := range slices.Sorted(maps.Keys(q.Facts)) {
		values := q.Facts[fact]
		if name := filterName(fact); name != "" && !slices.ContainsFunc(values, notLiteral) {
			add(name, values)
		}
	}
	return filters
}
