// Package pattern fills a host's facts into text, as in "role_{tag.Role|lower}".
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Pattern is text with holes.
type Pattern []Part

// A Part is plain Text, or else a hole for a Fact.
type Part struct {
	Text, Fact string
	// Case is "", "lower" or "upper".
	Case string
}

// Parse reads a pattern. The caller checks that its facts exist.
func Parse(s string) (Pattern, error) {
	var p Pattern
	for s != "" {
		text, rest, opened := strings.Cut(s, "{")
		hole, rest, closed := strings.Cut(rest, "}")
		if strings.Contains(text, "}") || strings.Contains(hole, "{") || opened != closed {
			return nil, errors.New("its braces do not pair up; write a fact as {zone} or {tag.Role}")
		}
		if text != "" {
			p = append(p, Part{Text: text})
		}
		if opened {
			fact, change, _ := strings.Cut(hole, "|")
			part := Part{Fact: strings.TrimSpace(fact), Case: strings.TrimSpace(change)}
			if part.Fact == "" || !slices.Contains([]string{"", "lower", "upper"}, part.Case) {
				return nil, fmt.Errorf("{%.40s} is not {FACT}, {FACT|lower} or {FACT|upper}", hole)
			}
			p = append(p, part)
		}
		s = rest
	}
	return p, nil
}

// FactOrPattern is Parse, except that text with no braces is the name of a fact.
func FactOrPattern(s string) (Pattern, error) {
	if !strings.ContainsAny(s, "{}") {
		return Pattern{{Fact: s}}, nil
	}
	return Parse(s)
}

// String returns p as Parse reads it.
func (p Pattern) String() string {
	var b strings.Builder
	for _, part := range p {
		switch {
		case part.Fact == "":
			b.WriteString(part.Text)
		case part.Case == "":
			b.WriteString("{" + part.Fact + "}")
		default:
			b.WriteString("{" + part.Fact + "|" + part.Case + "}")
		}
	}
	return b.String()
}

// Facts returns the facts that p has holes for, each once.
func (p Pattern) Facts() (facts []string) {
	for _, part := range p {
		if part.Fact != "" && !slices.Contains(facts, part.Fact) {
			facts = append(facts, part.Fact)
		}
	}
	return facts
}

// Fill puts the first value of each fact in its hole. It reports false if a fact has none.
// A value is only ever text: braces in it open no hole.
func (p Pattern) Fill(values func(fact string) []string) (string, bool) {
	filled := ""
	for _, part := range p {
		if part.Fact == "" {
			filled += part.Text
			continue
		}
		all := values(part.Fact)
		if len(all) == 0 {
			return "", false
		}
		filled += InCase(all[0], part.Case)
	}
	return filled, true
}

// InCase returns s as a hole of that Case would hold it.
func InCase(s, letterCase string) string {
	switch letterCase {
	case "lower":
		return strings.ToLower(s)
	case "upper":
		return strings.ToUpper(s)
	}
	return s
}
