// Package escape makes text from a cloud, a host or a user safe to show on a
// terminal and to use as the name of a file.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line escapes everything in s that could control a terminal or start a new line.
func Line(s string) string { return escape(s, "") }

// escape escapes invalid UTF-8, and every control character that is not in keep.
func escape(s, keep string) string {
	unsafe := func(r rune) bool { return IsControl(r) && !strings.ContainsRune(keep, r) }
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

// IsControl reports whether r moves the cursor or reorders the text around it.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}
