package glob

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/spelling"
)

// Corrections returns the globs that match value, and differ from glob by a typo in the text between two wildcards.
// For "bd-*" and "db-1" that is "db-*".
func Corrections(glob, value string) (globs []string) {
	start := 0
	for _, at := range append(wildcard.FindAllStringIndex(glob, -1), []int{len(glob), len(glob)}) {
		before := glob[:start]
		stretch := glob[start:at[0]]
		after := glob[at[0]:]
		start = at[1]
		for _, part := range lookalikes(stretch, value) {
			corrected := before + Escape(part) + after
			if g, err := New(corrected); err == nil && g.Match(value) {
				globs = append(globs, corrected)
			}
		}
	}
	return globs
}

// lookalikes returns the parts of value that stretch could be a typo of.
func lookalikes(stretch, value string) (parts []string) {
	const longestValue = 300
	if stretch == "" || len(value) > longestValue {
		return nil
	}
	for from := range len(value) {
		for to := from + 1; to <= len(value); to++ {
			part := value[from:to]
			// A short stretch is similar to some piece of almost any word, so it is compared only with whole parts.
			whole := isBoundary(value, from) && isBoundary(value, to)
			long := spelling.Letters(stretch) >= 4 && len(part) == len(stretch)
			if (whole || long) && isTypoOfPart(stretch, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func isBoundary(value string, at int) bool {
	return at == 0 || at == len(value) || spelling.IsSeparator(rune(value[at-1])) || spelling.IsSeparator(rune(value[at]))
}

// isTypoOfPart accepts "production-" for "prod-". It does not accept "prod-web-" for "prod-",
// because that glob is simply narrower.
func isTypoOfPart(stretch, part string) bool {
	words := strings.FieldsFunc(stretch, spelling.IsSeparator)
	otherWords := strings.FieldsFunc(part, spelling.IsSeparator)
	if len(words) == len(otherWords) && !slices.Equal(words, otherWords) {
		return spelling.IsTypo(strings.Join(words, "-"), strings.Join(otherWords, "-"))
	}
	return max(len(stretch)-len(part), len(part)-len(stretch)) <= 1 && spelling.IsTypo(stretch, part)
}
