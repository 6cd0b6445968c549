package hostkey_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestAPinUnderTheFormerIDStillApplies(t *testing.T) {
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

func TestVerifierPrecedence(t *testing.T) {
	t.Parallel()
	presented := sandbox.NewKey()
	other := sandbox.NewKey()
	publishing := func(key sandbox.Key) func(context.Context) ([]ssh.PublicKey, error) {
		return func(context.Context) ([]ssh.PublicKey, error) { return []ssh.PublicKey{key.PublicKey()}, nil }
	}
	tests := []struct {
		name       string
		trust      hostkey.Trust
		pinned     ssh.PublicKey
		knownHosts string
		want       error
	}{
		{name: "new host"},
		{name: "new host under Strict", trust: hostkey.Trust{Policy: hostkey.Strict}, want: hostkey.ErrUnknown},
		{name: "changed key", pinned: other.PublicKey(), want: hostkey.ErrChanged},
		{name: "changed key under Off", trust: hostkey.Trust{Policy: hostkey.Off}, pinned: other.PublicKey()},
		{
			name:       "known_hosts overrides the pin of a machine",
			pinned:     other.PublicKey(),
			knownHosts: "web " + presented.Authorized(),
		},
		{
			name:       "the pin of an instance overrides known_hosts",
			trust:      hostkey.Trust{InstanceID: "i-1"},
			pinned:     other.PublicKey(),
			knownHosts: "web " + presented.Authorized(),
			want:       hostkey.ErrChanged,
		},
		{
			name:       "an instance may reuse a listed address",
			trust:      hostkey.Trust{InstanceID: "i-1"},
			knownHosts: "web " + other.Authorized(),
		},
		{
			name:  "published key under Strict",
			trust: hostkey.Trust{InstanceID: "i-1", Policy: hostkey.Strict, Published: publishing(presented)},
		},
		{
			name:  "another key is published",
			trust: hostkey.Trust{InstanceID: "i-1", Published: publishing(other)},
			want:  hostkey.ErrForeign,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			knownHosts := filepath.Join(dir, "known_hosts")
			if err := os.WriteFile(knownHosts, []byte(test.knownHosts), 0o600); err != nil {
				t.Fatal(err)
			}
			known, err := hostkey.LoadKnownHosts(knownHosts)
			if err != nil {
				t.Fatal(err)
			}
			host := hostkey.Host{Address: "web", Port: 22, Trust: test.trust}
			host.Trust.KnownHosts = known
			pins, err := hostkey.OpenPins(filepath.Join(dir, "pins"))
			if err != nil {
				t.Fatal(err)
			}
			if test.pinned != nil {
				if _, err := pins.Add(t.Context(), host.PinName(), test.pinned); err != nil {
					t.Fatal(err)
				}
			}
			lookup := hostkey.NewLookup(t.Context(), host.Trust, time.Minute)
			verifier, err := hostkey.NewVerifier(t.Context(), pins, host, lookup)
			if err != nil {
				t.Fatal(err)
			}
			if err := verifier.Check("", nil, presented.PublicKey()); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
