package sshrun

import (
	"os/exec"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/seeded"
)

func TestEveryShellPassesTextOnUnchanged(t *testing.T) {
	t.Parallel()
	text := rapid.OneOf(
		seeded.Text(),
		rapid.StringMatching(`[!'"\\$%\n\r ^*~#0-7a\x{80}\x{f600}é]{0,12}`),
		rapid.Just("\xff\xc3'"),
	).Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	for _, shell := range []string{"sh", "bash", "zsh", "tcsh", "fish", "busybox sh"} {
		t.Run(shell, func(t *testing.T) {
			args := strings.Fields(shell)
			home := t.TempDir()
			program := interop.Need(t, args[0])
			rapid.Check(t, func(t *rapid.T) {
				script := text.Draw(t, "script")
				word := strings.NewReplacer("\n", "").Replace(text.Draw(t, "word"))
				locale := rapid.SampledFrom([]string{"C", "C.UTF-8"}).Draw(t, "locale")
				line := shCommand("printf '%s|%s' "+shellescape.Quote(script)+` "$1"`) + " " + Quote(word)
				cmd := exec.Command(program, append(args[1:], "-c", line)...)
				cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "LC_ALL=" + locale}
				if got, err := cmd.CombinedOutput(); string(got) != script+"|"+word {
					t.Fatalf("got %q, %v", got, err)
				}
			})
		})
	}
}

func TestEncodeAndQuote(t *testing.T) {
	t.Parallel()
	tests := []struct{ text, encoded, quoted string }{
		{"plain", `'plain'`, `plain`},
		{"", `''`, `''`},
		{"a $b", `'a $b'`, `'a $b'`},
		{"it's", `'it\0047s'`, `'it'\''s'`},
		{"hi!", `'hi\0041'`, `'hi'\!''`},
		{`a\b`, `'a\0134b'`, `'a'\\'b'`},
		{"é\t", `'é\0011'`, "'é\t'"},
	}
	for _, test := range tests {
		if got := encode(test.text); got != test.encoded {
			t.Errorf("encode(%q) = %s, want %s", test.text, got, test.encoded)
		}
		if got := Quote(test.text); got != test.quoted {
			t.Errorf("Quote(%q) = %s, want %s", test.text, got, test.quoted)
		}
	}
}
