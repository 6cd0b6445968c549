package providers

import (
	"slices"
	"strings"
)

// An IDShape says what a cloud's instance ids look like: a prefix followed by digits.
//
// The zero value means that the shape is unknown. A target cannot then name an instance by its bare id, and must use
// the fact instance_id.
type IDShape struct {
	Prefix string
	// Digits are the characters that may follow the prefix.
	Digits string
	// MinLength is the fewest digits that the cloud gives an id.
	MinLength int
	// Reserved lists the digit counts at which a word is always read as an id, even if no instance has that id.
	// For EC2 they are 8 and 17. Leave it empty if an ordinary name can look like an id.
	Reserved []int
}

// countDigits returns how many digits follow the prefix, or -1 if word is not the prefix followed by digits.
func (s IDShape) countDigits(word string) int {
	rest, ok := strings.CutPrefix(word, s.Prefix)
	if !ok || strings.Trim(rest, s.Digits) != "" {
		return -1
	}
	return len(rest)
}

func (s IDShape) isKnown() bool { return s.Digits != "" }

// Fits reports whether an instance could have word as its id. Every word fits an unknown shape.
func (s IDShape) Fits(word string) bool {
	return !s.isKnown() || s.countDigits(word) >= max(s.MinLength, 1)
}

// KnownAndFits reports whether the shape is known, and word fits it.
func (s IDShape) KnownAndFits(word string) bool { return s.isKnown() && s.Fits(word) }

// FitsPrefix reports whether an id could start with word.
func (s IDShape) FitsPrefix(word string) bool {
	return !s.isKnown() || strings.HasPrefix(s.Prefix, word) || s.countDigits(word) >= 0
}

// Reserves reports whether word can only be an id.
func (s IDShape) Reserves(word string) bool { return slices.Contains(s.Reserved, s.countDigits(word)) }
