package ansible

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/target"
)

// The targets that select every host and none.
const (
	everyHost = "*"
	noHost    = "not? *"
)

var plainInTarget = regexp.MustCompile(`^[\w.:/*?\[\]+-]+$`)

func quoted(s string) string {
	if plainInTarget.MatchString(s) {
		return s
	}
	return target.Quote(s)
}

// factTerm selects the hosts whose fact matches any of the globs.
func factTerm(fact string, globs ...string) string {
	var values []string
	for _, glob := range globs {
		values = append(values, quoted(glob))
	}
	if len(values) > 1 {
		return quoted(fact) + "={" + strings.Join(values, ",") + "}"
	}
	return quoted(fact) + "=" + values[0]
}

func allOf(targets ...string) string {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t string) bool { return t == everyHost })
	if slices.Contains(targets, noHost) {
		return noHost
	}
	for i, t := range targets {
		if len(targets) > 1 && strings.Contains(t, " or ") {
			targets[i] = "( " + t + " )"
		}
	}
	return cmp.Or(strings.Join(targets, " and "), everyHost)
}

func anyOf(targets ...string) string {
	if slices.Contains(targets, everyHost) {
		return everyHost
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(slices.Clone(targets), func(t string) bool { return t == noHost }), " or "), noHost)
}

// not writes "not?", because in Ansible an exclusion may match nothing.
func not(t string) string {
	switch {
	case t == noHost:
		return everyHost
	case strings.Contains(t, " "):
		return "not? ( " + t + " )"
	}
	return "not? " + t
}

// setOnly limits the provider to the hosts of all the targets.
func (f *file) setOnly(targets ...string) {
	only := allOf(targets...)
	if _, err := target.Parse(only); err != nil {
		f.gaps = append(f.gaps, Gap{Origin: f.root.Origin, Reason: "the filters are left out, so roster would list more hosts: " + escape.Line(err.Error())})
	} else if only != everyHost {
		f.set("only", only)
	}
}

const stoppedNote = "only running instances are listed, where the plugin lists stopped ones too; roster ls --all shows those"
