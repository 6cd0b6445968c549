package ansible

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// ec2Filters returns a target for what the three options for filters select.
func (f *file) ec2Filters() string {
	var included, excluded []string
	maps := f.entries(f.option("include_filters"), tree.List)
	if d := f.option("filters"); d != nil && (d.Kind != tree.Map || len(d.Items) > 0) {
		maps = slices.Insert(maps, 0, d)
	}
	for _, d := range maps {
		included = append(included, f.filterMap(d, everyHost))
		if states := yamlfile.OneOrMore(d.Get("instance-state-name")); len(states) != 1 || states[0].Text != "running" {
			f.note(stoppedNote)
		}
	}
	if len(maps) == 0 {
		included = []string{everyHost}
		f.note(stoppedNote)
	}
	for _, d := range f.entries(f.option("exclude_filters"), tree.List) {
		excluded = append(excluded, f.filterMap(d, noHost))
	}
	return allOf(anyOf(included...), not(anyOf(excluded...)))
}

// filterMap returns a target for the running instances that pass all of a map's filters.
// A filter that cannot be translated is replaced by the target standIn.
func (f *file) filterMap(m *tree.Node, standIn string) string {
	if m.Kind != tree.Map {
		f.gap(m, "%s must hold a map of filters; without it, roster would list more hosts than the plugin did", m.Key)
		return standIn
	}
	var terms []string
	for _, d := range m.Items {
		if d.Key == "architecture" {
			f.noteAt(d, "roster counts Mac instances as x86_64 or arm64 too")
		}
		term := standIn
		if err := attempt(func() { term = ec2Filter(d) }); err != nil {
			f.gapFor(d, fmt.Errorf("%w; without this filter, roster would list more hosts than the plugin did", err))
		}
		terms = append(terms, term)
	}
	return allOf(terms...)
}

func ec2Filter(d *tree.Node) string {
	globs := filterGlobs(d)
	onlyFor := func(word, target string) string {
		if slices.ContainsFunc(globs, func(glob string) bool { return fits(glob, word) }) {
			return target
		}
		return noHost
	}
	switch key, isTag := strings.CutPrefix(d.Key, "tag:"); {
	case isTag && key != "" && !strings.ContainsAny(key, "*?"):
		return factTerm("tag."+key, globs...)
	case d.Key == "architecture" && slices.ContainsFunc(globs, func(glob string) bool { return strings.Contains(glob, "mac") }):
		giveUp("roster's arch does not tell a Mac from the others; filter by instance-type")
	case filterFacts[d.Key] != "":
		return factTerm(filterFacts[d.Key], globs...)
	case d.Key == "instance-state-name":
		return onlyFor("running", everyHost)
	case d.Key == "platform":
		return onlyFor("windows", "platform=windows")
	case d.Key == "instance-lifecycle" && slices.Equal(globs, []string{"spot"}):
		return "lifecycle=spot"
	case slices.ContainsFunc(globs, glob.HasWildcard):
		giveUp("roster has no fact to test this with, or none that takes a wildcard")
	case d.Key == "instance.group-id", d.Key == "instance.group-name":
		return factTerm("security_group", globs...)
	case d.Key == "tag-key":
		var terms []string
		for _, key := range globs {
			terms = append(terms, factTerm("tag."+key, "*"))
		}
		return anyOf(terms...)
	}
	panic(untranslatable{errors.New("roster has no fact to test this with")})
}

func filterGlobs(d *tree.Node) (globs []string) {
	for _, item := range yamlfile.OneOrMore(d) {
		s := textOf(item, "")
		switch {
		case item.Kind == tree.Bool:
			s = strconv.FormatBool(item.True())
		case item.Kind == tree.Number && !digits.MatchString(s):
			giveUp("YAML reads %s as a number, and changes it; put it in quotes", s)
		case isTemplate(s):
			giveUp("a filter cannot take its value from a template")
		case strings.ContainsAny(s, `?\`):
			giveUp("of EC2's wildcards, roster translates only *")
		}
		globs = append(globs, strings.ReplaceAll(s, "[", "[[]"))
	}
	if len(globs) == 0 {
		giveUp("it has no value")
	}
	return globs
}
