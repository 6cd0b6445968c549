package claims

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/engine/drain"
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
	for range 2 {
		wantOutages(t, inBucket(alice, bucket), "a=r1")
	}
	if _, left, err := inBucket(alice, bucket).LeftLocally(); err != nil || len(left.Hosts) != 1 || left.Hosts[0].Name != "b" {
		t.Errorf("left locally: %+v, %v", left, err)
	}
	wantOutages(t, inBucket(bob, bucket), "a=r1")
	if d, err := newProcess(alice).Read(); err != nil || !d.Host(machine("a").Identity).InBucket {
		t.Errorf("the local record does not say that the bucket has it: %v", err)
	}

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

// FuzzDocument checks that whatever a bucket holds is either refused, or safe to show, to count and to change.
func FuzzDocument(f *testing.F) {
	f.Add([]byte(`{"version":1,"serial":4,"runs":{"r":{"id":"r","runs_key":"../k","lock":"../l","runner":"../x","groups":["g"],
"spec":{"rollout":{"drain":true,"after":"x"}}}},"jobs":[{"machine":"b","job":"j","run":"r"}],"hosts":[{"machine":"a","run":"r",
"index":9,"earlier_runs":["r"],"working":true,"drained":true,"hook":"../h","changes":{"memberships":[{"group":{"id":"g"},
"member":"a","leftover":"x"}],"adjustments":[{"group":{"id":"g"},"setting":"s","from":"2","to":"1"}]}}]}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		b := &backend.Bucket{Kind: new(buckettest.Memory).Kind(nil)}
		table := Open(newProcess(dir).store.InBucket(b))
		_, err := b.Create("claims/claims.json", content)
		must(t, err)
		d, err := table.Read()
		if err != nil {
			return
		}
		table.Refresh(d)
		drain.NewCoordinator(drain.Options{}, d.Changes())
		for _, h := range d.Hosts {
			h.Changes.Undoing()
			if path := table.HookPath(d.Runs[h.Run], h.Hook); !strings.HasPrefix(path, dir+"/") {
				t.Errorf("a hook's file is outside the state folder: %s", path)
			}
			_ = table.Forget([]roster.Identity{h.Identity}, "") // it may be locked
		}
	})
}
