package glob

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/spelling"
)

// Corrections returns the globs that match value and differ from glob only by a typo in one literal part.
// For the glob "bd-*" and the value "db-1", it returns "db-*".
func Corrections(glob, value string) (globs []string) {
	start := 0
	end := []int{len(glob), len(glob)} // delimits the literal part after the last wildcard
	for _, at := range append(wildcard.FindAllStringIndex(glob, -1), end) {
		before := glob[:start]
		literal := glob[start:at[0]]
		after := glob[at[0]:]
		start = at[1]
		for _, part := range similarParts(literal, value) {
			corrected := before + Escape(part) + after
			if g, err := New(corrected); err == nil && g.Match(value) {
				globs = append(globs, corrected)
			}
		}
	}
	return globs
}

// similarParts returns the substrings of value that literal could be a typo of.
func similarParts(literal, value string) (parts []string) {
	const maxValueLength = 300
	if literal == "" || len(value) > maxValueLength {
		return nil
	}
	for from := range len(value) {
		for to := from + 1; to <= len(value); to++ {
			part := value[from:to]
			// A short literal resembles some substring of almost any word, so it is compared only with whole words.
			isWholeWords := isBoundary(value, from) && isBoundary(value, to)
			isLongEnough := spelling.Letters(literal) >= 4 && len(part) == len(literal)
			if (isWholeWords || isLongEnough) && isTypoOfPart(literal, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// isBoundary reports whether the offset at is at the start or the end of a word in value.
func isBoundary(value string, at int) bool {
	if at == 0 || at == len(value) {
		return true
	}
	return spelling.IsSeparator(rune(value[at-1])) || spelling.IsSeparator(rune(value[at]))
}

// isTypoOfPart reports whether literal looks like a mistyped form of part. "prod-" is a typo of "production-".
// It is not a typo of "prod-web-", which would only make the glob narrower.
func isTypoOfPart(literal, part string) bool {
	words := strings.FieldsFunc(literal, spelling.IsSeparator)
	otherWords := strings.FieldsFunc(part, spelling.IsSeparator)
	if len(words) == len(otherWords) && !slices.Equal(words, otherWords) {
		return spelling.IsTypo(strings.Join(words, "-"), strings.Join(otherWords, "-"))
	}
	lengthDifference := max(len(literal)-len(part), len(part)-len(literal))
	return lengthDifference <= 1 && spelling.IsTypo(literal, part)
}
