package claims

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/roster"
)

// leaveDrained runs a rollout that leaves a host out of service.
func leaveDrained(t *testing.T, table *Table, id, host string) {
	run := named(id)
	run.RunsKey = table.store.RunsKey()
	l, err := lock(t, table, run, host)
	must(t, err)
	must(t, l.BeginWork(t.Context(), Host{Member: machine(host)}, true))
	l.EndWork(machine(host).Identity, Outage{Drained: true})
	must(t, l.Close())
}

func inBucket(dir string, bucket *buckettest.Memory) *Table {
	return Open(newProcess(dir).store.InBucket(&backend.Bucket{Kind: bucket.Kind(nil)}))
}

// wantOutages checks which hosts are out of service, and which runs have left them.
func wantOutages(t *testing.T, table *Table, want string) {
	t.Helper()
	d, err := table.Read()
	must(t, err)
	var got []string
	for _, h := range d.Hosts {
		got = append(got, h.Name+"="+h.Run)
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABucketTakesOverEachOutageOfItsFleetOnce(t *testing.T) {
	alice, bob := t.TempDir(), t.TempDir()
	bucket := new(buckettest.Memory)
	leaveDrained(t, newProcess(alice), "r1", "a")
	leaveDrained(t, Open(store.Open(alice, store.FleetName{Name: "other"})), "r2", "b")
	var warnings []string
	for range 2 {
		table := inBucket(alice, bucket)
		table.store.Warn = func(message string) { warnings = append(warnings, message) }
		wantOutages(t, table, "a=r1")
	}
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "b was left out of service") {
		t.Errorf("got the warnings %q", warnings)
	}
	wantOutages(t, inBucket(bob, bucket), "a=r1")

	must(t, inBucket(bob, bucket).Forget([]roster.Identity{machine("a").Identity}, ""))
	wantOutages(t, inBucket(alice, bucket), "")

	// Someone has worked without the bucket again.
	leaveDrained(t, newProcess(alice), "r3", "c")
	wantOutages(t, inBucket(alice, bucket), "c=r3")
}

func TestALocalOutageWaitsUntilTheTeamsOwnHasEnded(t *testing.T) {
	alice, bob := t.TempDir(), t.TempDir()
	bucket := new(buckettest.Memory)
	leaveDrained(t, newProcess(alice), "local", "a")
	leaveDrained(t, inBucket(bob, bucket), "team", "a")
	wantOutages(t, inBucket(alice, bucket), "a=team")
	must(t, inBucket(bob, bucket).Forget([]roster.Identity{machine("a").Identity}, ""))
	wantOutages(t, inBucket(alice, bucket), "a=local")
}

func TestARolloutWithoutTheBucketKeepsItsHostsOnItsMachine(t *testing.T) {
	dir := t.TempDir()
	bucket := new(buckettest.Memory)
	local, err := lock(t, newProcess(dir), named("local"), "a")
	must(t, err)
	if _, err := lock(t, inBucket(dir, bucket), named("r1"), "a"); !errors.As(err, new(*LockedError)) {
		t.Errorf("got %v", err)
	}
	must(t, local.Close())
	_, err = lock(t, inBucket(dir, bucket), named("r2"), "a")
	must(t, err)
}
