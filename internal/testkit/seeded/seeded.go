// Package seeded makes property tests repeatable. Importing it fixes their seed.
package seeded

import (
	"flag"

	"pgregory.net/rapid"
)

// Passing -rapid.seed=0 to go test tries new cases.
func init() { _ = flag.Set("rapid.seed", "20260101") }

// Text draws strings that shells, YAML readers, templates and terminals tend to get wrong.
func Text() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"12345", "007", "no", "On", "y", "1.10", "=", "<<", "2024-02-30", "2024-01-02T03:04:05", "0x_",
		"1:30", "1e3", "~", "null",
		"{{ 7*7 }}", "{%", "{#", "$(id)", "`id`", "${HOME}", "%h", "%%", "'", `"`, `\`,
		" ", "\n", "\r", "\t", "#", ": ", "- ", "*", "&", "!", "|", ",", ";",
		"../", "-o", "東京", "😀", "\u0085", "\u2028", "\ufeff", "\u009b", "\u202e", "\x1b[2J", "\x7f", "web", "-", "1",
	})
	piece := rapid.OneOf(pieces, pieces, rapid.StringN(0, 4, -1))
	return rapid.Custom(func(t *rapid.T) (s string) {
		for _, p := range rapid.SliceOfN(piece, 1, 3).Draw(t, "pieces") {
			s += p
		}
		return s
	})
}
