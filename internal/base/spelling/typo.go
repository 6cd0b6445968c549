package spelling

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"
)

// IsTypo reports whether word looks like a mistyped form of actual. It does if the two
// differ by case, by a letter or two, or by their ending, as "prod" and "production" do.
//
// Different digits alone do not count: "db-1" and "db-2" are different hosts, and neither is a typo.
func IsTypo(word, actual string) bool {
	if strings.EqualFold(word, actual) {
		return word != actual
	}
	return similar(Shape(word), Shape(actual))
}

var number = regexp.MustCompile(`[0-9]+`)

// Shape returns word in lower case, with each number replaced by 0.
// IsTypo gives the same answer for all words of one shape, unless they differ only by case.
func Shape(word string) string { return number.ReplaceAllString(strings.ToLower(word), "0") }

// similar reports whether two shapes differ only by their ending, or by one or two edits.
func similar(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case a == b || a == "" || len(b) < 2:
		return false
	case differsByEnding(a, b):
		return true
	case len(b)-len(a) > 2 || len(b) > 300:
		return false
	}
	switch edlib.OSADamerauLevenshteinDistance(a, b) {
	case 1:
		return true
	case 2:
		// Two edits turn any short word into another, as with "db-1" and "web-1".
		return lettersThatDiffer(a, b) >= 4
	}
	return false
}

// differsByEnding reports whether two words share a stem, as "prod" and "production" or "stage" and "staging" do.
func differsByEnding(short, long string) bool {
	if strings.HasPrefix(long, short) {
		return len(short) >= 2
	}
	stem := short[:len(short)-1]
	return strings.HasPrefix(long, stem) && len(stem) >= 4 && Letters(stem[len(stem)-4:]) == 4
}

// lettersThatDiffer drops the parts that both names start or end with, and counts the letters in the longer remainder.
// For "eu-web-0" and "eu-db-0" it returns 3, the length of "web".
func lettersThatDiffer(a, b string) int {
	partsA := strings.FieldsFunc(a, IsSeparator)
	partsB := strings.FieldsFunc(b, IsSeparator)
	for range 2 { // once from each end
		for len(partsA) > 0 && len(partsB) > 0 && partsA[0] == partsB[0] {
			partsA = partsA[1:]
			partsB = partsB[1:]
		}
		slices.Reverse(partsA)
		slices.Reverse(partsB)
	}
	return max(Letters(strings.Join(partsA, "")), Letters(strings.Join(partsB, "")))
}

// IsSeparator reports whether r stands between the parts of a name, as '-' and '.' do.
func IsSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// Letters counts the letters in s.
func Letters(s string) (count int) {
	for _, r := range s {
		if unicode.IsLetter(r) {
			count++
		}
	}
	return count
}
