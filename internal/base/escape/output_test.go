package escape

import (
	"strings"
	"testing"
)

func TestLines(t *testing.T) {
	for _, c := range []struct{ text, plain, colored string }{
		{"a\tb\r\nc", "a\tb|c", "a\tb|c"},
		{"10%\r50%\r\x1b[K100%\r\n", "100%", "100%"},
		{"done\r\x1b[K", "done", "done"},
		{"\x1b[01;31m\x1b[Kred\x1b[m\x1b[K!", "red!", "\x1b[01;31mred\x1b[m!"},
		{"\x1b[32ma\nb\x1b[0m\nc", "a|b|c", "\x1b[32ma\x1b[0m|\x1b[32mb\x1b[0m|c"},
		{"\x1b[32m1\r2", "2", "\x1b[32m2\x1b[0m"},
		{"\x1b[2J\x1b]0;title\a\x1b[K", `\x1b[2J\x1b]0;title\x07\x1b[K`, `\x1b[2J\x1b]0;title\x07\x1b[K`},
		{"\x1b\x1b[0m[2J", `\x1b[2J`, `\x1b` + "\x1b[0m[2J"},
	} {
		for color, want := range map[bool]string{false: c.plain, true: c.colored} {
			if got := strings.Join(Lines(c.text, color), "|"); got != want {
				t.Errorf("%q, colour %t: got %q, want %q", c.text, color, got, want)
			}
		}
	}
}
