package providers

import (
	"slices"
	"strings"
)

// An IDShape says what a cloud's instance ids look like: a prefix, and then
// digits. The zero value is an unknown shape. A target cannot name an instance
// of such a driver by its id alone, but only by the fact instance_id.
type IDShape struct {
	Prefix string
	// Digits are the characters that may follow the prefix.
	Digits string
	// MinLength is the fewest digits that the cloud gives an id.
	MinLength int
	// Reserved are the numbers of digits that make a word an id even if no
	// instance has it. Leave it empty if ordinary names can have the shape.
	Reserved []int
}

// digits returns how many digits follow the prefix, or -1 if word has another shape.
func (s IDShape) digits(word string) int {
	rest, ok := strings.CutPrefix(word, s.Prefix)
	if !ok || strings.Trim(rest, s.Digits) != "" {
		return -1
	}
	return len(rest)
}

// Fits reports whether an instance could have word as its id.
func (s IDShape) Fits(word string) bool {
	return s.Digits == "" || s.digits(word) >= max(s.MinLength, 1)
}

// Declares reports whether the shape is known, and word fits it.
func (s IDShape) Declares(word string) bool { return s.Digits != "" && s.Fits(word) }

// FitsStart reports whether an id could start with word.
func (s IDShape) FitsStart(word string) bool {
	return s.Digits == "" || strings.HasPrefix(s.Prefix, word) || s.digits(word) >= 0
}

// Reserves reports whether word can only be an id.
func (s IDShape) Reserves(word string) bool { return slices.Contains(s.Reserved, s.digits(word)) }
