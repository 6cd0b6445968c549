package hostkey_test

import (
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestAPinFromBeforeIDsWereQualifiedStillHolds(t *testing.T) {
	pins, err := hostkey.OpenPins(filepath.Join(t.TempDir(), "pins"))
	if err != nil {
		t.Fatal(err)
	}
	pinned := sshtest.Key.PublicKey()
	if _, err := pins.Add(t.Context(), "101", pinned); err != nil {
		t.Fatal(err)
	}
	check := func(key ssh.PublicKey) error {
		host := hostkey.Host{Address: "127.0.0.1", Trust: hostkey.Trust{InstanceID: "lab-101-digest", FormerID: "101"}}
		verifier, err := hostkey.NewVerifier(t.Context(), pins, host, hostkey.NewLookup(t.Context(), host.Trust, 0))
		if err != nil {
			t.Fatal(err)
		}
		return verifier.Check("", nil, key)
	}
	if err := check(sandbox.NewKey().PublicKey()); !errors.Is(err, hostkey.ErrChanged) {
		t.Errorf("another key: got %v", err)
	}
	if err := check(pinned); err != nil {
		t.Errorf("the pinned key: %v", err)
	}
}
