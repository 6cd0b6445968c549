package sshrun

import (
	"bufio"
	"io"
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
	text := rapid.OneOf(seeded.Text(), rapid.StringMatching(`[!'"\\$%\n\r ^*~#0-7a\x{80}\x{f600}é]{0,12}`), rapid.Just("\xff\xc3'")).
		Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	for _, shell := range []string{"sh", "bash", "zsh", "tcsh", "fish", "busybox sh"} {
		t.Run(shell, func(t *testing.T) {
			args := strings.Fields(shell)
			home := t.TempDir()
			program := interop.Need(t, args[0])
			rapid.Check(t, func(t *rapid.T) {
				script := text.Draw(t, "script")
				word := strings.NewReplacer("\n", "").Replace(text.Draw(t, "word"))
				cmd := exec.Command(program, append(args[1:], "-c", shCommand("printf '%s|%s' "+shellescape.Quote(script)+` "$1"`)+" "+Quote(word))...)
				cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "LC_ALL=" + rapid.SampledFrom([]string{"C", "C.UTF-8"}).Draw(t, "locale")}
				if got, err := cmd.CombinedOutput(); string(got) != script+"|"+word {
					t.Fatalf("got %q, %v", got, err)
				}
			})
		})
	}
}

func TestAGateFindsItsMarkersHoweverTheyArrive(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		answers, stdin := io.Pipe()
		g := newGate(As{Sudo: true, SudoPassword: "secret"})
		work := seeded.Text().Draw(t, "work")
		g.stdin = stdin
		var out strings.Builder
		stream := g.guard(&out, stdoutMarker)
		noise := func() string {
			return strings.Repeat(seeded.Text().Draw(t, "noise"), rapid.SampledFrom([]int{1, 9000}).Draw(t, "times"))
		}
		marker := func(text string) string { return "<" + g.token + ":" + text + ">" }
		rest := noise() + "[sudo: " + g.prompt() + "] Password: " + marker("42") + noise() + marker(stderrMarker) + marker(stdoutMarker) + work
		for rest != "" {
			n := min(len(rest), rapid.SampledFrom([]int{1, 7, 32 << 10}).Draw(t, "size"))
			_, _ = io.WriteString(stream, rest[:n])
			rest = rest[n:]
		}
		if out.String() != work || g.leader != 42 || !closed(g.begun) || closed(g.wrongPassword) {
			t.Fatalf("it passed on %q, with the leader %d", &out, g.leader)
		}
		if g.asked {
			if answer, _ := bufio.NewReader(answers).ReadString('\n'); answer != "secret\n" {
				t.Fatalf("it answered %q", answer)
			}
		}
	})
}
