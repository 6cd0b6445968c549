package sshrun_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun"
)

func TestHalfAPinIsNoPin(t *testing.T) {
	first, second, path := sandbox.NewKey(), sandbox.NewKey(), filepath.Join(t.TempDir(), "pins")
	whole := "# roster host key pins, version 1\ni-1 " + first.Authorized() + "\n"
	for cut := range len(whole) + 1 {
		if err := os.WriteFile(path, []byte(whole[:cut]), 0o600); err != nil {
			t.Fatal(err)
		}
		pins, err := sshrun.OpenPins(path)
		if err != nil {
			t.Fatal(err)
		}
		_, otherErr := pins.Add(t.Context(), "i-2", second.PublicKey())
		_, err = pins.Add(t.Context(), "i-1", first.PublicKey())
		content, _ := os.ReadFile(path)
		if lines := slices.Sorted(strings.Lines(string(content))); errors.Join(err, otherErr) != nil || strings.Join(lines, "") != whole+"i-2 "+second.Authorized()+"\n" {
			t.Fatalf("cut after %d bytes: %v, %v, and the file is\n%s", cut, err, otherErr, content)
		}
	}
}

// FuzzPins checks that, whatever the file holds, a pin that is added is found again.
func FuzzPins(f *testing.F) {
	key, path := sandbox.NewKey(), filepath.Join(f.TempDir(), "pins")
	f.Add("# roster host key pins, version 1\ni-1 " + key.Authorized() + "\r\ni-2 ssh-ed25519 AAAA")
	f.Fuzz(func(t *testing.T, content string) {
		check(t, os.WriteFile(path, []byte(content), 0o600))
		pins, err := sshrun.OpenPins(path)
		if err != nil || strings.Contains(content, "new") {
			return
		}
		_, err = pins.Add(t.Context(), "new", key.PublicKey())
		check(t, err)
		pins, err = sshrun.OpenPins(path)
		check(t, err)
		if keys, err := pins.Keys("new"); len(keys) != 1 {
			t.Errorf("got %d keys, %v", len(keys), err)
		}
	})
}
