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

// The host's sh is real. Its sudo only passes the command on.
func TestQuotingSurvivesARealShell(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	conn := sshtest.Dial(t, &sandbox.Host{Name: "h", Dir: t.TempDir()})
	text := seeded.Text().Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	rapid.Check(t, func(t *rapid.T) {
		value := text.Draw(t, "value")
		literal := text.Draw(t, "literal")
		var out bytes.Buffer
		err := conn.Run(t.Context(), sshrun.Command{
			Line: `printf '%s|%s' "$V" '` + strings.ReplaceAll(literal, "'", `'\''`) + "'", Env: []string{"V=" + value}, Stdout: &out,
			As: sshrun.As{Sudo: rapid.Bool().Draw(t, "sudo"), SudoUser: text.Filter(func(s string) bool { return s != "--" }).Draw(t, "user")},
		})
		if err != nil || out.String() != value+"|"+literal {
			t.Fatalf("got %q, %v", out.String(), err)
		}
	})
}
