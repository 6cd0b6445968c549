package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode"

	"github.com/cloudroster/roster/internal/base/units"
)

// An age holds for what was launched before a moment, or else for what was launched after it.
type age struct {
	moment time.Time
	older  bool
	text   string // as written
}

// launchFact is the one that ages are worked out from.
const launchFact = "launched"

var comparison = regexp.MustCompile(`^(?i:(age|launched))(?:([<>])=?|!?=)(.*)$`)

// isAge reports whether w is meant as a test of age, rightly written or not.
// "launched=2026-*" is a glob like any other.
func isAge(w word) bool {
	m := comparison.FindStringSubmatch(w.String())
	return m != nil && !w[len(m[1])].quoted && (m[2] != "" || m[1] == "age")
}

func (p *parser) age(w word) (expr, error) {
	m := comparison.FindStringSubmatch(w.String())
	if m[1] != "age" || m[2] == "" || m[3] == "" {
		return nil, errAgeForm
	}
	// Elsewhere a bare number is seconds. Here "age>30" would then select every host, where days were meant.
	limit, err := units.Duration(m[3])
	if err != nil || unicode.IsDigit(w[len(w)-1].rune) {
		return nil, fmt.Errorf("%.40q is not an age; write one such as 30d, 12h or 90m", m[3])
	}
	p.target.Facts = append(p.target.Facts, launchFact)
	p.target.Ages = true
	return age{time.Now().Add(-limit), m[2] == ">", w.String()}, nil
}

var errAgeForm = errors.New("an age is written as 'age>30d' or 'age<2h', with no spaces")

func (e age) match(s Subject) bool {
	return slices.ContainsFunc(s.Fact(launchFact), func(value string) bool {
		launched, err := time.Parse(time.RFC3339, value)
		return err == nil && launched.Before(e.moment) == e.older
	})
}
