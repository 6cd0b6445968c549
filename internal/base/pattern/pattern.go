// Package pattern substitutes a host's facts into text such as "role_{tag.Role|lower}".
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Pattern is text with placeholders for facts.
type Pattern []Part

// A Part is either plain Text or a placeholder for a Fact.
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
		placeholder, rest, closed := strings.Cut(rest, "}")
		if strings.Contains(text, "}") || strings.Contains(placeholder, "{") || opened != closed {
			return nil, errors.New("its braces do not pair up; write a fact as {zone} or {tag.Role}")
		}
		if text != "" {
			p = append(p, Part{Text: text})
		}
		if opened {
			fact, letterCase, _ := strings.Cut(placeholder, "|")
			part := Part{Fact: strings.TrimSpace(fact), Case: strings.TrimSpace(letterCase)}
			if part.Fact == "" || !slices.Contains([]string{"", "lower", "upper"}, part.Case) {
				return nil, fmt.Errorf("{%.40s} is not {FACT}, {FACT|lower} or {FACT|upper}", placeholder)
			}
			p = append(p, part)
		}
		s = rest
	}
	return p, nil
}

// FactOrPattern is like [Parse], except that text with no braces is the name of a fact: "zone" means "{zone}".
func FactOrPattern(s string) (Pattern, error) {
	if !strings.ContainsAny(s, "{}") {
		return Pattern{{Fact: s}}, nil
	}
	return Parse(s)
}

// String returns p in the syntax that [Parse] reads.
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

// Facts returns the facts that p has placeholders for, without duplicates.
func (p Pattern) Facts() (facts []string) {
	for _, part := range p {
		if part.Fact != "" && !slices.Contains(facts, part.Fact) {
			facts = append(facts, part.Fact)
		}
	}
	return facts
}

// Fill replaces each placeholder with the first value of its fact. It reports false if a fact has no value.
// Braces inside a value are plain text, and are not expanded again.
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

// InCase converts s to letterCase, which is the Case of a [Part].
func InCase(s, letterCase string) string {
	switch letterCase {
	case "lower":
		return strings.ToLower(s)
	case "upper":
		return strings.ToUpper(s)
	}
	return s
}
