package sshrun_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/sshrun"
)

func dial(t *testing.T, h *sandbox.Host) *sshrun.Conn {
	conn, err := newDialer(t).Dial(t.Context(), start(t, h))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// The host's sh is real. Its sudo only passes the command on.
func TestQuotingSurvivesARealShell(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	conn := dial(t, &sandbox.Host{Name: "h", Dir: t.TempDir()})
	text := seeded.Text().Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	rapid.Check(t, func(t *rapid.T) {
		value, literal := text.Draw(t, "value"), text.Draw(t, "literal")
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

func TestARefusedLoginIsNotRepeated(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Authorize: func(user string, _ ssh.PublicKey) bool { return user == "d" }}
	target := start(t, h)
	target.Users = []string{"a", "b", "c", "d"}
	if _, err := newDialer(t).Dial(t.Context(), target); sshrun.ResultOf(err).Reason != sshrun.ReasonAuth || h.Dials.Load() != 3 {
		t.Errorf("got %v after %d dials, want a refusal after one for each of three users", err, h.Dials.Load())
	}
}

type brokenSigner struct{ ssh.Signer }

func (brokenSigner) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	return nil, errors.New("the token was not touched")
}

func TestAKeyThatCannotSignGivesWay(t *testing.T) {
	t.Parallel()
	target := start(t, &sandbox.Host{Name: "h"})
	target.Credentials.Keys = []sshrun.Key{{Signer: brokenSigner{key.Signer}}, {Signer: key.Signer}}
	if _, err := newDialer(t).Dial(t.Context(), target); err != nil {
		t.Error(err)
	}
}

func TestACopyThatIsCutOffLeavesNoFile(t *testing.T) {
	t.Parallel()
	h, local := &sandbox.Host{Name: "h", Dir: t.TempDir()}, t.TempDir()
	if err := os.WriteFile(filepath.Join(h.Dir, "big"), make([]byte, 32<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := dial(t, h).Files(t.Context(), sshrun.As{})
	if err != nil {
		t.Fatal(err)
	}
	files.Progress = func(int) { h.Drop() }
	_, err = files.Download(t.Context(), "big", local, sshrun.CopyOptions{})
	if left, _ := os.ReadDir(local); sshrun.ResultOf(err).Status != sshrun.Lost || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestASourceThatIsRenamedOverFailsItsCopy(t *testing.T) {
	t.Parallel()
	h, local := &sandbox.Host{Name: "h", Dir: t.TempDir()}, t.TempDir()
	source, next := filepath.Join(local, "source"), filepath.Join(local, "next")
	for path, filler := range map[string]string{source: "a", next: "b"} {
		err := os.WriteFile(path, bytes.Repeat([]byte(filler), 4<<20), 0o600)
		if err := errors.Join(err, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))); err != nil {
			t.Fatal(err)
		}
	}
	upload, err := sshrun.ListUpload(source, sshrun.UploadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	files, err := dial(t, h).Files(t.Context(), sshrun.As{})
	if err != nil {
		t.Fatal(err)
	}
	files.Progress = func(int) { _ = os.Rename(next, source) } // only the first call finds it
	_, err = files.Upload(t.Context(), upload, "copy")
	if left, _ := os.ReadDir(h.Dir); err == nil || !strings.Contains(err.Error(), "changed during the run") || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

// Each Pins stands for a process of its own.
func TestTheFirstPinWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins")
	if err := os.WriteFile(path, []byte("torn ssh-ed25519 AAAAC3Nza\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	winners := map[string]bool{}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			pins, _ := sshrun.OpenPins(path)
			for i := range 20 {
				name := fmt.Sprint("i-", i)
				_, _ = pins.Add(t.Context(), "passing", key.PublicKey())
				pinned, err := pins.Add(t.Context(), name, sandbox.NewKey().PublicKey())
				if _, forgetErr := pins.Forget(t.Context(), "passing"); err != nil || forgetErr != nil || len(pinned) != 1 {
					t.Errorf("%s has %d keys: %v, %v", name, len(pinned), err, forgetErr)
					return
				}
				mu.Lock()
				winners[name+ssh.FingerprintSHA256(pinned[0])] = true
				mu.Unlock()
			}
		})
	}
	group.Wait()
	pins, _ := sshrun.OpenPins(path)
	if _, err := pins.Keys("torn"); len(winners) != 20 || !errors.Is(err, sshrun.ErrKeyChanged) {
		t.Errorf("20 names have %d pins, and the damaged one gives %v", len(winners), err)
	}
}
