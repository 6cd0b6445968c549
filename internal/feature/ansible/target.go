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

// allOf joins targets with "and".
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

// anyOf joins targets with "or".
func anyOf(targets ...string) string {
	if slices.Contains(targets, everyHost) {
		return everyHost
	}
	targets = slices.DeleteFunc(slices.Clone(targets), func(t string) bool { return t == noHost })
	return cmp.Or(strings.Join(targets, " or "), noHost)
}

// not negates a target. It writes "not?" instead of "not", because Ansible allows an exclusion that matches nothing.
func not(t string) string {
	switch {
	case t == noHost:
		return everyHost
	case strings.Contains(t, " "):
		return "not? ( " + t + " )"
	}
	return "not? " + t
}

// setOnly limits the provider to the hosts that match all the targets.
func (t *translator) setOnly(targets ...string) {
	only := allOf(targets...)
	if _, err := target.Parse(only); err != nil {
		reason := "the filters are left out, so roster would list more hosts: " + escape.Line(err.Error())
		t.out.gaps = append(t.out.gaps, Gap{Origin: t.root.Origin, Reason: reason})
	} else if only != everyHost {
		t.provider.set("only", only)
	}
}

const stoppedNote = "only running instances are listed, where the plugin lists stopped ones too; " +
	"roster ls --all shows those"
