package ansible

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

var (
	gceAnd      = regexp.MustCompile(`\s+AND\s+`)
	gceOr       = regexp.MustCompile(`\s+OR\s+`)
	gceImplied  = regexp.MustCompile(`\)\s*\(`)
	gceTest     = regexp.MustCompile(`^[\s(]*(status|name|id|labels\.[\w-]+)\s*(=|!=|:)\s*(?:"([\w.*-]*)"|'([\w.*-]*)'|([\w.*-]+))[\s)]*$`)
	onlyRunning = regexp.MustCompile(`^[\s(]*status\s*=\s*["']?RUNNING["']?[\s)]*$`)
)

func (f *file) gceFilters() string {
	var terms []string
	stopped := true
	for _, d := range f.entries(f.option("filters"), tree.List) {
		err := attempt(func() {
			var parts []string
			for _, part := range gceAnd.Split(gceImplied.ReplaceAllString(textOf(d, ""), ") AND ("), -1) {
				parts = append(parts, gceAlternatives(part))
				stopped = stopped && !onlyRunning.MatchString(part)
			}
			terms = append(terms, parts...)
		})
		if err != nil {
			f.gapFor(d, fmt.Errorf("%w; without this filter, roster would list more hosts than the plugin did", err))
		}
	}
	if stopped {
		f.note(stoppedNote)
	}
	return allOf(terms...)
}

// gceAlternatives reads tests joined by OR, which in Google's filters binds tighter than AND.
func gceAlternatives(filter string) string {
	if strings.Count(filter, "(") != strings.Count(filter, ")") {
		giveUp("roster does not translate an AND inside parentheses")
	}
	var terms []string
	for _, test := range gceOr.Split(filter, -1) {
		m := gceTest.FindStringSubmatch(test)
		if m == nil || m[2] == ":" && m[5] != "*" {
			giveUp("roster translates =, != and :* on status, name, id and labels.KEY")
		}
		glob := m[3] + m[4] + m[5]
		term := factTerm(cmp.Or(map[string]string{"name": "cloud_name", "id": "instance_id"}[m[1]], "tag."+strings.TrimPrefix(m[1], "labels.")), glob)
		if m[1] == "status" {
			term = map[bool]string{true: everyHost, false: noHost}[fits(strings.ToUpper(glob), "RUNNING")]
		}
		if m[2] == "!=" {
			term = not(term)
		}
		terms = append(terms, term)
	}
	return anyOf(terms...)
}
