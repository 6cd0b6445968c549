// Package spelling finds the word that a user most likely meant to type.
package spelling

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the choice that word most likely misspells, and its distance in edits.
// Swapping two neighbouring letters is one edit.
func Nearest(word string, choices []string) (best string, distance int) {
	word = strings.ToLower(word[:min(len(word), 100)])
	for _, choice := range choices {
		if d := edlib.OSADamerauLevenshteinDistance(word, strings.ToLower(choice)); best == "" || d < distance {
			best = choice
			distance = d
		}
	}
	return best, distance
}

// Closest returns the choice that word most likely misspells, or "" if none is close enough to suggest.
// It allows one edit for every three letters.
func Closest(word string, choices []string) string {
	best, distance := Nearest(word, choices)
	if distance > max(len(word)/3, 1) || distance >= len(word) {
		return ""
	}
	return best
}

// Suggest returns the advice that ends a message about an unknown word, such as `did you mean "region"?`.
// If no choice is close to word, it lists all the choices, unless there are too many to list.
func Suggest(word string, choices []string) string {
	const maxListed = 30
	if len(choices) == 0 {
		return "none is defined"
	}
	best, distance := Nearest(word, choices)
	endsInWord := func(choice string) bool { return strings.HasSuffix(choice, "_"+word) }
	if i := slices.IndexFunc(choices, endsInWord); i >= 0 && distance > 2 {
		return fmt.Sprintf("did you mean %q?", choices[i])
	}
	isClose := distance <= max(2, len(word)/2) && distance < len(word)
	if isClose || len(choices) > maxListed {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Fact returns the fact that word most likely means. A word that is close to no fact is treated as the key of a tag.
func Fact(word string, facts []string) string {
	if prefix := otherTagPrefix.FindString(word); prefix != "" {
		return "tag." + word[len(prefix):]
	}
	for _, fact := range facts {
		if strings.HasSuffix(fact, "_"+word) {
			return fact
		}
	}
	return cmp.Or(Closest(word, facts), "tag."+word)
}

// otherTagPrefix matches what other tools write before the key of a tag, as in "tag:Role" and "labels.role".
var otherTagPrefix = regexp.MustCompile(`(?i)^(tags?|ec2_tags|labels?|vars?)[.:]`)

// SortByDistance sorts choices by their edit distance from word, and then alphabetically, so duplicates are adjacent.
func SortByDistance(word string, choices []string) {
	slices.SortFunc(choices, func(a, b string) int {
		nearer := edlib.OSADamerauLevenshteinDistance(word, a) - edlib.OSADamerauLevenshteinDistance(word, b)
		return cmp.Or(nearer, strings.Compare(a, b))
	})
}
