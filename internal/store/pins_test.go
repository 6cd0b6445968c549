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
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/journal"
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

// logIn checks a host's key as a login does.
func logIn(t *testing.T, s *Store, name string, key ssh.PublicKey) {
	t.Helper()
	must(t, checkKey(t, s, name, key))
}

func checkKey(t *testing.T, s *Store, name string, key ssh.PublicKey) error {
	t.Helper()
	host := hostkey.Host{Trust: hostkey.Trust{Policy: hostkey.Strict, InstanceID: name}}
	verifier, err := hostkey.NewVerifier(t.Context(), openPins(t, s), host, new(hostkey.Lookup))
	must(t, err)
	return verifier.Check("", nil, key)
}

func TestAHostIsRefusedWhileItsPinsDiffer(t *testing.T) {
	bucket := new(buckettest.Memory)
	alice, bob := newMember(t, bucket), newMember(t, bucket)
	teams, own := pin(t, bob.Store, "i-1"), pin(t, alice.local, "i-1")
	for _, key := range []ssh.PublicKey{teams, own, teams} {
		wantError(t, checkKey(t, alice.Store, "i-1", key), hostkey.ErrChanged)
	}
	if copied, err := os.ReadFile(alice.PinsFile); err != nil || strings.Contains(string(copied), "i-1") {
		t.Errorf("ssh is given %s, %v", copied, err)
	}
	logIn(t, bob.Store, "i-1", teams)

	_, err := openPins(t, alice.Store).Forget(t.Context(), "i-1")
	must(t, err)
	logIn(t, alice.Store, "i-1", pin(t, alice.Store, "i-1"))
}

func TestOnlyTheLocalPinsOfTheFleetMoveToTheBucket(t *testing.T) {
	bucket := new(buckettest.Memory)
	alice, bob := newMember(t, bucket), newMember(t, bucket)
	teams := pin(t, bob.Store, "i-1")
	pin(t, alice.local, "i-1")
	inHistory, usedLater, ofOtherFleet := pin(t, alice.local, "i-2"), pin(t, alice.local, "i-3"), pin(t, alice.local, "i-4")
	ofMachine := pin(t, alice.local, "[nas]:2222")
	runs, _ := alice.local.Runs()
	plan := journal.Plan{Hosts: []journal.Member{journal.MemberOf(instance("a", "i-2"))}}
	plan.Hosts = append(plan.Hosts, journal.Member{Name: "nas", Address: "NAS:2222"})
	plan.Waves = waves.Plan(waves.InOrder(2), 0, 0)
	w, err := runs.Begin(t.Context(), journal.Summary{ID: "r1"}, plan, journal.Options{})
	must(t, err)
	must(t, w.Close())

	must(t, alice.Adopt(alice.Former(), func(map[string]bool) error { return nil }))
	alice.wantWarning(t, "the team has pinned other host keys than this machine had for i-1")
	wantPinned(t, alice.Store, "i-1", teams)
	wantPinned(t, bob.Store, "i-2", inHistory)
	wantPinned(t, bob.Store, "[nas]:2222", ofMachine)
	wantPinned(t, bob.Store, "i-3")
	logIn(t, alice.Store, "i-3", usedLater)
	wantPinned(t, bob.Store, "i-3", usedLater)
	wantPinned(t, alice.Store, "i-4", ofOtherFleet)
	wantPinned(t, bob.Store, "i-4")

	// What is forgotten does not come back from the state folder.
	for name, s := range map[string]*Store{"i-2": bob.Store, "i-4": alice.Store} {
		if forgotten, err := openPins(t, s).Forget(t.Context(), name); forgotten != 1 || err != nil {
			t.Errorf("%s: got %d and %v", name, forgotten, err)
		}
		wantPinned(t, alice.Store, name)
	}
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
	logIn(t, alice.Store, "i-2", second)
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
