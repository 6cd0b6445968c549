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

// ec2Filters maps the name of each filter in a request to its values.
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

// matcher returns a function that applies the filters as DescribeInstances does, or the error that EC2 would give.
func (f ec2Filters) matcher() (func(*Instance) bool, error) {
	patterns := map[string]*regexp.Regexp{}
	values := 0
	for name := range f {
		if _, known := ec2Field(new(Instance), name); !known {
			return nil, fmt.Errorf("the filter '%s' is invalid", name)
		}
		patterns[name] = compileWildcards(f[name])
		values += len(f[name])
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

// ec2Field returns the instance's value for a filter, and reports whether the sandbox supports the filter.
func ec2Field(in *Instance, filter string) (value string, known bool) {
	fields := map[string]string{
		"tag:Name":               in.Name,
		"tag:salt-cloud-profile": in.Profile,
		"tag:" + scalingGroupTag: in.ScalingGroup,
		"instance-id":            in.ID,
		"availability-zone":      in.Zone,
		"instance-type":          in.Type,
		"image-id":               in.Image,
		"vpc-id":                 in.Network,
		"private-ip-address":     in.PrivateIP,
		"ip-address":             in.PublicIP,
		"subnet-id":              in.Subnet,
		"key-name":               in.KeyName,
		"instance-state-name":    in.State,
	}
	value, known = fields[filter]
	if key, isTag := strings.CutPrefix(filter, "tag:"); isTag && value == "" {
		return in.Tags[key], true
	}
	return value, known
}

// compileWildcards returns a regexp that matches any of EC2's patterns, where a backslash escapes the next character.
func compileWildcards(patterns []string) *regexp.Regexp {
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

// gceFilter returns a function that applies a filter as Compute does, or nil if the sandbox does not support its form.
// The supported forms are one test of the name, and tests of labels that are joined only by spaces or only by OR.
func gceFilter(filter string) func(*Instance) bool {
	if m := nameTest.FindStringSubmatch(filter); m != nil {
		names := regexp.MustCompile("(?s)^(" + m[1] + ")$")
		return func(in *Instance) bool { return names.MatchString(in.Name) }
	}
	tests := labelTest.FindAllStringSubmatch(filter, -1)
	countPassed := func(in *Instance) (n int) {
		for _, test := range tests {
			if label, value := test[1], test[2]; in.Tags[label] == value {
				n++
			}
		}
		return n
	}
	operators := labelTest.ReplaceAllString(filter, "")
	switch {
	case strings.TrimSpace(operators) == "":
		return func(in *Instance) bool { return countPassed(in) == len(tests) }
	case operators == strings.Repeat(" OR ", max(len(tests)-1, 0)):
		return func(in *Instance) bool { return countPassed(in) > 0 }
	}
	return nil
}
