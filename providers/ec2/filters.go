package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloudroster/roster/providers"
)

// What one request may hold.
const (
	maxFilters      = 50
	maxFilterValues = 200
	maxFilterLength = 255
)

// filterNames holds EC2's filter for each fact but the tags.
var filterNames = map[string]string{
	"cloud_name": "tag:Name", "instance_id": "instance-id", "zone": "availability-zone", "type": "instance-type", "image": "image-id",
	"network": "vpc-id", "private_ip": "private-ip-address", "public_ip": "ip-address",
	"subnet": "subnet-id", "key_name": "key-name", "scaling_group": "tag:" + scalingGroupTag,
}

// filterName returns "" for a fact that EC2 cannot filter by.
func filterName(fact string) string {
	if key, ok := strings.CutPrefix(fact, "tag."); ok && literal(key) {
		return "tag:" + key
	}
	return filterNames[fact]
}

// literal reports whether a filter is sure to take s as it is written.
func literal(s string) bool {
	special := func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(`*?\`+string(unicode.ReplacementChar), r)
	}
	return s != "" && s == strings.TrimSpace(s) && !strings.ContainsFunc(s, special)
}

// filtersFor returns as much of a query as a request can hold. Leaving a filter out only finds more.
func filtersFor(q providers.Query) (filters []types.Filter) {
	room := maxFilterValues
	add := func(name string, values []string) {
		tooLong := func(value string) bool { return len(value) > maxFilterLength }
		repeated := slices.ContainsFunc(filters, func(f types.Filter) bool { return *f.Name == name })
		if len(values) > 0 && len(values) <= room && len(filters) < maxFilters && !repeated && !slices.ContainsFunc(values, tooLong) {
			filters = append(filters, types.Filter{Name: &name, Values: values})
			room = room - len(values)
		}
	}
	add("tag:Name", q.Names)
	for _, fact := range slices.Sorted(maps.Keys(q.Facts)) {
		if name := filterName(fact); name != "" && !slices.ContainsFunc(q.Facts[fact], func(value string) bool { return !literal(value) }) {
			add(name, q.Facts[fact])
		}
	}
	return filters
}
