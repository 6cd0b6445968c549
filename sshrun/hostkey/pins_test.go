package hostkey_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestATruncatedPinIsIgnored(t *testing.T) {
	first := sandbox.NewKey()
	second := sandbox.NewKey()
	path := filepath.Join(t.TempDir(), "pins")
	whole := "# roster host key pins, version 1\ni-1 " + first.Authorized() + "\n"
	for cut := range len(whole) + 1 {
		if err := os.WriteFile(path, []byte(whole[:cut]), 0o600); err != nil {
			t.Fatal(err)
		}
		pins, err := hostkey.OpenPins(path)
		if err != nil {
			t.Fatal(err)
		}
		_, otherErr := pins.Add(t.Context(), "i-2", second.PublicKey())
		_, err = pins.Add(t.Context(), "i-1", first.PublicKey())
		content, _ := os.ReadFile(path)
		sorted := strings.Join(slices.Sorted(strings.Lines(string(content))), "")
		if errors.Join(err, otherErr) != nil || sorted != whole+"i-2 "+second.Authorized()+"\n" {
			t.Fatalf("cut after %d bytes: %v, %v, and the file is\n%s", cut, err, otherErr, content)
		}
	}
}

// FuzzPins checks that, whatever the file holds, a pin that is added is found again.
func FuzzPins(f *testing.F) {
	key := sandbox.NewKey()
	path := filepath.Join(f.TempDir(), "pins")
	f.Add("# roster host key pins, version 1\ni-1 " + key.Authorized() + "\r\ni-2 ssh-ed25519 AAAA")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		pins, err := hostkey.OpenPins(path)
		if err != nil || strings.Contains(content, "new") {
			return
		}
		_, err = pins.Add(t.Context(), "new", sshtest.Key.PublicKey())
		if err != nil {
			t.Fatal(err)
		}
		pins, err = hostkey.OpenPins(path)
		if err != nil {
			t.Fatal(err)
		}
		if keys, err := pins.Keys("new"); len(keys) != 1 {
			t.Errorf("got %d keys, %v", len(keys), err)
		}
	})
}

// Each Pins simulates a separate process.
func TestTheFirstPinWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins")
	if err := os.WriteFile(path, []byte("damaged ssh-ed25519 AAAAC3Nza\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	winners := map[string]bool{}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			pins, _ := hostkey.OpenPins(path)
			for i := range 20 {
				name := fmt.Sprint("i-", i)
				_, _ = pins.Add(t.Context(), "temporary", sshtest.Key.PublicKey())
				pinned, err := pins.Add(t.Context(), name, sandbox.NewKey().PublicKey())
				_, forgetErr := pins.Forget(t.Context(), "temporary")
				if err != nil || forgetErr != nil || len(pinned) != 1 {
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
	pins, _ := hostkey.OpenPins(path)
	if _, err := pins.Keys("damaged"); len(winners) != 20 || !errors.Is(err, hostkey.ErrChanged) {
		t.Errorf("20 names have %d pins, and the damaged one gives %v", len(winners), err)
	}
}
