package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
)

func lastRunOf(t *testing.T, s *Store) journal.LastRunStore {
	t.Helper()
	runs, err := s.Runs()
	must(t, err)
	return runs.Last
}

func TestAFleetWithNoNameHasNoRuns(t *testing.T) {
	_, err := Open(t.TempDir(), FleetName{}).Runs()
	wantError(t, err, ErrNameless)
}

func TestSetAndForgetTheLastRun(t *testing.T) {
	s := newStore(t)
	last := lastRunOf(t, s)
	must(t, last.Set("r1", false))
	if got, err := last.Get(); got.ID != "r1" || err != nil {
		t.Errorf("got %+v and the error %v", got, err)
	}

	fromStdin := Open(s.Dir(), FleetName{Name: testFleet, Digest: "0a1b"})
	_, err := lastRunOf(t, fromStdin).Get()
	wantError(t, err, journal.ErrNoRun)

	// Forget must not leave an older record to become the last run.
	writeRaw(t, s.lastRunSlot(testFleet+"/config.yaml"), `{"version":1}`)
	last.Forget()
	_, err = last.Get()
	wantError(t, err, journal.ErrNoRun)
}

func TestABadLastRunRecordIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"version":2}`:               "is damaged",
		`{"version":2,"run":"../r1"}`: "is damaged",
		`{"version":2,"ru`:            "is damaged",
		`{"version":3,"run":"r1"}`:    "has format version 3",
	} {
		s := newStore(t)
		writeRaw(t, s.lastRunSlot(testFleet), content)
		if _, err := lastRunOf(t, s).Get(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got the error %v, want %q", content, err, want)
		}
	}
}

func TestEachCallerHasTheirOwnLastRunAndLatestRollout(t *testing.T) {
	alice := newStore(t)
	alice.Caller.Actor = "alice"
	bob := Open(alice.Dir(), alice.Fleet())
	bob.Caller.Actor = "bob"
	must(t, lastRunOf(t, alice).Set("rollout", true))
	must(t, lastRunOf(t, alice).Set("uptime", false))
	_, err := lastRunOf(t, bob).Get()
	wantError(t, err, journal.ErrNoRun)
	must(t, lastRunOf(t, bob).Set("bobs", false))
	if got, err := lastRunOf(t, alice).Get(); got.ID != "uptime" || got.Rollout != "rollout" || err != nil {
		t.Errorf("got %+v and the error %v", got, err)
	}
	for _, id := range []string{"rollout", "uptime", "bobs"} {
		if kept, err := lastRunOf(t, bob).All(); err != nil || !slices.Contains(kept, id) {
			t.Errorf("%s could be pruned", id)
		}
	}
}

func TestARunThatIsNotInTheBucketHidesTheOneBefore(t *testing.T) {
	alice := newMember(t, new(buckettest.Memory))
	last := lastRunPointer{alice.Store}
	must(t, last.Set("r1", true))
	alice.isOffline.Store(true)
	last.Forget()
	alice.isOffline.Store(false)
	_, err := last.Get()
	wantError(t, err, journal.ErrNoRun)
	must(t, last.Set("r3", false))
	if got, err := last.Get(); got.ID != "r3" || got.Rollout != "r1" || err != nil {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestInABucketOnlyRosterActorMeansOnePersonOnTwoMachines(t *testing.T) {
	for isNamed, wantColleague := range map[bool]string{true: "", false: "ubuntu on one"} {
		bucket := new(buckettest.Memory)
		one, two := newMember(t, bucket), newMember(t, bucket)
		one.Caller = Caller{Actor: "ubuntu", Machine: "one", isNamed: isNamed}
		two.Caller = Caller{Actor: "ubuntu", Machine: "two", isNamed: isNamed}
		must(t, lastRunPointer{one.Store}.Set("r1", false))
		if got, _ := (lastRunPointer{two.Store}).Get(); (got.ID == "r1") != isNamed {
			t.Errorf("with isNamed = %t, the other machine's last run is %q", isNamed, got.ID)
		}
		if got := two.Colleague(journal.Summary{Actor: "ubuntu", Machine: "one"}); got != wantColleague {
			t.Errorf("got %q, want %q", got, wantColleague)
		}
	}
}
