package sshrun_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

// installFakeSudo puts a script first on the PATH of sandbox hosts, in place of sudo.
// The script runs check, and then the command as the same user.
func installFakeSudo(t *testing.T, check string) {
	t.Helper()
	bin := t.TempDir()
	script := "#!/bin/sh\n" + check + "\n" + `while [ "$1" != -- ]; do shift; done; shift; exec "$@"` + "\n"
	if err := os.WriteFile(filepath.Join(bin, "sudo"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestQuotingSurvivesARealShell(t *testing.T) {
	installFakeSudo(t, "")
	conn := sshtest.Dial(t, &sandbox.Host{Name: "h", Dir: t.TempDir()})
	text := seeded.Text().Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	rapid.Check(t, func(t *rapid.T) {
		value := text.Draw(t, "value")
		literal := text.Draw(t, "literal")
		sudo := rapid.Bool().Draw(t, "sudo")
		user := text.Filter(func(s string) bool { return s != "--" }).Draw(t, "user")
		var out bytes.Buffer
		err := conn.Run(t.Context(), sshrun.Command{
			Line:   `printf '%s|%s' "$V" '` + strings.ReplaceAll(literal, "'", `'\''`) + "'",
			Env:    []string{"V=" + value},
			Stdout: &out,
			As:     sshrun.As{Sudo: sudo, SudoUser: user},
		})
		if err != nil || out.String() != value+"|"+literal {
			t.Fatalf("got %q, %v", out.String(), err)
		}
	})
}
