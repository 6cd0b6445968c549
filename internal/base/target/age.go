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

// An age is a term such as "age>30d" or "age<2h".
type age struct {
	cutoff time.Time
	older  bool   // whether a subject must have been launched before the cutoff, or else after it
	text   string // the term as written
}

// launchFact is the fact that ages are computed from.
const launchFact = "launched"

// ageComparison captures the key, the operator if it is '<' or '>', and the value.
var ageComparison = regexp.MustCompile(`^(?i:(age|launched))(?:([<>])=?|!?=)(.*)$`)

// isAge reports whether w is meant as a test of age, even a malformed one such as "age=30d".
// "launched=2026-*" is not one: it is an ordinary glob on a fact.
func isAge(w word) bool {
	m := ageComparison.FindStringSubmatch(w.String())
	if m == nil {
		return false
	}
	key, inequality := m[1], m[2]
	operatorIsQuoted := w[len(key)].quoted
	return !operatorIsQuoted && (inequality != "" || key == "age")
}

// age parses a word for which isAge is true.
func (p *parser) age(w word) (expr, error) {
	m := ageComparison.FindStringSubmatch(w.String())
	key := m[1]
	inequality := m[2]
	value := m[3]
	if key != "age" || inequality == "" || value == "" {
		return nil, errAgeForm
	}
	// Other durations take a bare number as seconds. Here a unit is required, because "age>30" probably means days and
	// would select every host.
	limit, err := units.Duration(value)
	lacksUnit := unicode.IsDigit(w[len(w)-1].rune)
	if err != nil || lacksUnit {
		return nil, fmt.Errorf("%.40q is not an age; write one such as 30d, 12h or 90m", value)
	}
	p.target.Facts = append(p.target.Facts, launchFact)
	p.target.TestsAge = true
	return age{cutoff: time.Now().Add(-limit), older: inequality == ">", text: w.String()}, nil
}

var errAgeForm = errors.New("an age is written as 'age>30d' or 'age<2h', with no spaces")

func (e age) match(s Subject) bool {
	return slices.ContainsFunc(s.Fact(launchFact), func(value string) bool {
		launched, err := time.Parse(time.RFC3339, value)
		return err == nil && launched.Before(e.cutoff) == e.older
	})
}
