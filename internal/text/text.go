// Package text holds the small conversions that keep foreign text harmless
// and messages readable.
package text

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Line escapes everything in s that could drive a terminal or start a new line.
func Line(s string) string { return escape(s, "") }

// Block is like Line, but keeps newlines and tabs.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	unsafe := func(r rune) bool { return Control(r) && !strings.ContainsRune(keep, r) }
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case size == 1 && (r == utf8.RuneError || unsafe(r)):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unsafe(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Control reports whether r moves the cursor or reorders the text around it.
func Control(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// FileName turns a name into one path element. Names made by roster are unchanged.
func FileName(name string) string {
	name = strings.NewReplacer("%", "%25", "/", "%2F", "\x00", "%00").Replace(name)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		return "%2E" + rest
	}
	return name
}

// FromFileName is the inverse of FileName.
func FromFileName(file string) string {
	name, _ := url.PathUnescape(file)
	return cmp.Or(name, file)
}

// Nearest returns the choice that word most likely misspells, and its distance in edits.
func Nearest(word string, choices []string) (best string, distance int) {
	word = strings.ToLower(word[:min(len(word), 100)])
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); best == "" || d < distance {
			best, distance = choice, d
		}
	}
	return best, distance
}

// synonyms are what users of salt-ssh's rosters write for a config key.
var synonyms = map[string]string{
	"user": "ssh_username", "username": "ssh_username", "port": "ssh_port", "priv": "private_key", "passwd": "ssh_password", "password": "ssh_password",
}

// Suggest ends a message about an unknown word with the nearest choice or, if none is near, all of them.
func Suggest(word string, choices []string) string {
	const maxListed = 30
	best, distance := Nearest(word, choices)
	switch {
	case len(choices) == 0:
		return "none is defined"
	case slices.Contains(choices, synonyms[word]):
		return fmt.Sprintf("did you mean %q?", synonyms[word])
	case distance <= max(2, len(word)/2) && distance < len(word), len(choices) > maxListed:
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Count writes a number with its noun: "1 host", "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
