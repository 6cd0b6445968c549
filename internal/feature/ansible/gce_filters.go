package ansible

import (
	"regexp"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

var (
	gceAnd = regexp.MustCompile(`\s+AND\s+`)
	gceOr  = regexp.MustCompile(`\s+OR\s+`)
	// gceImplicitAnd matches the middle of "(a) (b)", which means "(a) AND (b)".
	gceImplicitAnd = regexp.MustCompile(`\)\s*\(`)
	gceComparison  = regexp.MustCompile(`^[\s(]*` +
		`(status|name|id|labels\.[\w-]+)` + // the field
		`\s*(=|!=|:)\s*` + // the operator
		`(?:"([\w.*-]*)"|'([\w.*-]*)'|([\w.*-]+))` + // the value, in double quotes, in single quotes, or bare
		`[\s)]*$`)
	onlyRunning = regexp.MustCompile(`^[\s(]*status\s*=\s*["']?RUNNING["']?[\s)]*$`)
)

// gceFilters returns a target for the instances that the option filters selects.
func (t *translator) gceFilters() string {
	var terms []string
	listsStopped := true
	for _, node := range t.entries(t.option("filters"), tree.List) {
		err := catchAbort(func() {
			filter := gceImplicitAnd.ReplaceAllString(textOf(node, ""), ") AND (")
			var parts []string
			for _, part := range gceAnd.Split(filter, -1) {
				parts = append(parts, gceAlternatives(part))
				if onlyRunning.MatchString(part) {
					listsStopped = false
				}
			}
			terms = append(terms, parts...)
		})
		if err != nil {
			t.addFilterGap(node, err)
		}
	}
	if listsStopped {
		t.out.note(stoppedNote)
	}
	return allOf(terms...)
}

// gceAlternatives returns a target for comparisons joined by OR, which in Google's filters binds tighter than AND.
func gceAlternatives(filter string) string {
	if strings.Count(filter, "(") != strings.Count(filter, ")") {
		abortf("roster does not translate an AND inside parentheses")
	}
	var terms []string
	for _, comparison := range gceOr.Split(filter, -1) {
		terms = append(terms, gceTerm(comparison))
	}
	return anyOf(terms...)
}

// gceTerm returns the target for one comparison, such as "labels.env = prod".
func gceTerm(comparison string) string {
	const unsupported = "roster translates =, != and :* on status, name, id and labels.KEY"
	m := gceComparison.FindStringSubmatch(comparison)
	if m == nil {
		abortf(unsupported)
	}
	field := m[1]
	operator := m[2]
	quotedValue := m[3] + m[4]
	bareValue := m[5]
	if operator == ":" && bareValue != "*" {
		abortf(unsupported)
	}
	glob := quotedValue + bareValue // only one of them is set
	var term string
	switch field {
	case "name":
		term = factTerm("cloud_name", glob)
	case "id":
		term = factTerm("instance_id", glob)
	case "status": // roster lists only running instances
		term = noHost
		if globMatches(strings.ToUpper(glob), "RUNNING") {
			term = everyHost
		}
	default:
		term = factTerm("tag."+strings.TrimPrefix(field, "labels."), glob)
	}
	if operator == "!=" {
		return not(term)
	}
	return term
}
