package store

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A member is one user of a team, with a state folder of their own.
type member struct {
	*Store
	local     *Store
	isOffline atomic.Bool
	warnings  []string
}

func newMember(t *testing.T, bucket *buckettest.Memory) *member {
	m := &member{local: newStore(t)}
	m.local.Warn = func(message string) { m.warnings = append(m.warnings, message) }
	m.Store = m.local.InBucket(&backend.Bucket{Kind: bucket.Kind(func(_ buckettest.Request, do func() error) error {
		if m.isOffline.Load() {
			return providers.ErrDenied
		}
		return do()
	})})
	return m
}

func (m *member) wantWarning(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(m.warnings, "\n"); !strings.Contains(got, want) {
		t.Errorf("got the warnings %q, want %q", got, want)
	}
}

func openPins(t *testing.T, s *Store) *hostkey.Pins {
	t.Helper()
	pins, err := s.Pins()
	must(t, err)
	return pins
}

// pin pins a new key, and returns it.
func pin(t *testing.T, s *Store, name string) ssh.PublicKey {
	t.Helper()
	key := sandbox.NewKey().PublicKey()
	_, err := openPins(t, s).Add(t.Context(), name, key)
	must(t, err)
	return key
}

func wantPinned(t *testing.T, s *Store, name string, want ...ssh.PublicKey) {
	t.Helper()
	got, err := openPins(t, s).Keys(name)
	must(t, err)
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s has the keys %v, want %v", name, got, want)
	}
}

func TestOnlyOneOfManyMembersPinsAHost(t *testing.T) {
	bucket := new(buckettest.Memory)
	pinned := make([][]ssh.PublicKey, 8)
	var members sync.WaitGroup
	for i := range pinned {
		pins := openPins(t, newMember(t, bucket).Store)
		members.Go(func() { pinned[i], _ = pins.Add(t.Context(), "i-1", sandbox.NewKey().PublicKey()) })
	}
	members.Wait()
	for _, keys := range pinned {
		if len(keys) != 1 {
			t.Fatalf("got %v", keys)
		}
		wantPinned(t, newMember(t, bucket).Store, "i-1", keys...)
	}
}

func TestLocalPinsMoveToTheBucketOnce(t *testing.T) {
	bucket := new(buckettest.Memory)
	alice, bob := newMember(t, bucket), newMember(t, bucket)
	teams := pin(t, bob.Store, "i-1")
	pin(t, alice.local, "i-1")
	own := pin(t, alice.local, "i-2")

	must(t, alice.Adopt(alice.Former(), func(map[string]bool) error { return nil }))
	alice.wantWarning(t, "the team has pinned other host keys than this machine had for i-1")
	wantPinned(t, bob.Store, "i-2", own)
	wantPinned(t, alice.Store, "i-1", teams)

	_, err := openPins(t, bob.Store).Forget(t.Context(), "i-2")
	must(t, err)
	wantPinned(t, alice.Store, "i-2")
}

func TestPinsStillWorkWhileTheBucketIsUnavailable(t *testing.T) {
	bucket := new(buckettest.Memory)
	alice, bob := newMember(t, bucket), newMember(t, bucket)
	first := pin(t, bob.Store, "i-1")
	wantPinned(t, alice.Store, "i-1", first)

	alice.isOffline.Store(true)
	pin(t, alice.Store, "i-1")
	second := pin(t, alice.Store, "i-2")
	alice.wantWarning(t, "this machine's copy")
	_, err := openPins(t, alice.Store).Forget(t.Context(), "i-1")
	wantError(t, err, backend.ErrUnavailable)
	wantPinned(t, alice.Store, "i-1", first)
	wantPinned(t, alice.Store, "i-2", second)

	alice.isOffline.Store(false)
	wantPinned(t, alice.Store, "i-1", first)
	wantPinned(t, bob.Store, "i-2", second)
}

func TestPinsThatAreDeletedFromTheBucketAreRestored(t *testing.T) {
	bucket := new(buckettest.Memory)
	alice := newMember(t, bucket)
	key := pin(t, alice.Store, "i-1")
	must(t, alice.Bucket().Delete(pinsKey))
	wantPinned(t, alice.Store, "i-1", key)
	wantPinned(t, newMember(t, bucket).Store, "i-1", key)
}

func TestThePinsInABucketCannotTrustAKeyForEveryHost(t *testing.T) {
	alice := newMember(t, new(buckettest.Memory))
	key := sandbox.NewKey().Authorized()
	_, err := alice.Bucket().Create(pinsKey, fmt.Appendf(nil, "* %[1]s\n@cert-authority * %[1]s\ni-1 %[1]s\n", key))
	must(t, err)
	openPins(t, alice.Store)
	copied, err := os.ReadFile(alice.PinsFile) // ssh reads this file
	must(t, err)
	if strings.Count(string(copied), key) != 1 || strings.Contains(string(copied), "*") {
		t.Errorf("got %s", copied)
	}
}
