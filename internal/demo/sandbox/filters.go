package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// ec2Filters hold a request's values by the name of their filter.
type ec2Filters map[string][]string

func readEC2Filters(r *http.Request) ec2Filters {
	filters := ec2Filters{}
	for i := 1; r.FormValue(fmt.Sprint("Filter.", i, ".Name")) != ""; i++ {
		name := r.FormValue(fmt.Sprint("Filter.", i, ".Name"))
		for j := 1; r.Form.Has(fmt.Sprint("Filter.", i, ".Value.", j)); j++ {
			filters[name] = append(filters[name], r.FormValue(fmt.Sprint("Filter.", i, ".Value.", j)))
		}
	}
	return filters
}

func (f ec2Filters) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		words = append(words, name+"="+strings.Join(f[name], ","))
	}
	return strings.Join(words, " ")
}

// test returns what DescribeInstances makes of the filters.
func (f ec2Filters) test() (func(*Instance) bool, error) {
	patterns := map[string]*regexp.Regexp{}
	values := 0
	for name := range f {
		if _, known := ec2Field(new(Instance), name); !known {
			return nil, fmt.Errorf("the filter '%s' is invalid", name)
		}
		patterns[name] = wildcards(f[name])
		values = values + len(f[name])
	}
	if len(f) > 50 || values > 200 {
		return nil, errors.New("the filter limit is exceeded")
	}
	return func(in *Instance) bool {
		for name, pattern := range patterns {
			if value, _ := ec2Field(in, name); value == "" || !pattern.MatchString(value) {
				return false
			}
		}
		return true
	}, nil
}

func ec2Field(in *Instance, filter string) (value string, known bool) {
	value, known = map[string]string{
		"tag:Name": in.Name, "tag:salt-cloud-profile": in.Profile, "instance-id": in.ID, "availability-zone": in.Zone, "instance-type": in.Type,
		"image-id": in.Image, "vpc-id": in.Network, "private-ip-address": in.PrivateIP, "ip-address": in.PublicIP,
		"subnet-id": in.Subnet, "key-name": in.KeyName, "tag:" + scalingGroupTag: in.ScalingGroup, "instance-state-name": in.State,
	}[filter]
	if key, isTag := strings.CutPrefix(filter, "tag:"); isTag && value == "" {
		return in.Tags[key], true
	}
	return value, known
}

// wildcards reads patterns as EC2 does, where a backslash escapes the next character.
func wildcards(patterns []string) *regexp.Regexp {
	translate := strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\\\?`, `\?`, `\\`, "", `\*`, ".*", `\?`, ".?")
	var choices []string
	for _, pattern := range patterns {
		choices = append(choices, translate.Replace(regexp.QuoteMeta(pattern)))
	}
	return regexp.MustCompile(`(?s)^(` + strings.Join(choices, "|") + `)$`)
}

var (
	nameTest  = regexp.MustCompile(`^name eq "(.*)"$`)
	labelTest = regexp.MustCompile(`\(labels\.([\w-]+) = "([^"\\]*)"\)`)
)

// gceFilter returns what Compute makes of a filter, or nil if it has none of the forms that the sandbox knows.
func gceFilter(filter string) func(*Instance) bool {
	if m := nameTest.FindStringSubmatch(filter); m != nil {
		names := regexp.MustCompile("(?s)^(" + m[1] + ")$")
		return func(in *Instance) bool { return names.MatchString(in.Name) }
	}
	tests := labelTest.FindAllStringSubmatch(filter, -1)
	joints := labelTest.ReplaceAllString(filter, "")
	some := func(in *Instance, result bool) bool {
		return slices.ContainsFunc(tests, func(test []string) bool { return (in.Tags[test[1]] == test[2]) == result })
	}
	switch {
	case strings.TrimSpace(joints) == "":
		return func(in *Instance) bool { return !some(in, false) }
	case joints == strings.Repeat(" OR ", max(len(tests)-1, 0)):
		return func(in *Instance) bool { return some(in, true) }
	}
	return nil
}
