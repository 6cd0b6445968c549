package hostkeys

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestPinAndForget(t *testing.T) {
	w := fleettest.New(t)
	key := sandbox.NewKey().Authorized()
	other := sandbox.NewKey().Authorized()
	w.Publish(w.Add(providers.Instance{Name: "a"}), key)
	w.Publish(w.Add(providers.Instance{Name: "b"}), key)
	w.Publish(w.Add(providers.Instance{Name: "c"}), `command="evil" `+key)
	w.Add(providers.Instance{Name: "d", Region: "south"})
	f := w.Open()
	hosts := w.Select(f, "*")
	pins, err := hostkey.OpenPins(filepath.Join(w.StateDir, "known_hosts"))
	w.Check(err)
	want := func(statuses ...Status) {
		t.Helper()
		outcomes, err := Pin(t.Context(), f, pins, hosts, time.Minute)
		hasStatus := func(o Outcome, s Status) bool { return o.Status == s }
		if err != nil || !slices.EqualFunc(outcomes, statuses, hasStatus) {
			t.Fatalf("got %v, %v; want %v", outcomes, err, statuses)
		}
	}
	want(Pinned, Pinned, None, None)

	w.Publish("id2", other)
	w.Fail("south", errors.New("outage"))
	want(Verified, Differs, None, Error)
	w.Fail("south", nil)

	// A gateway is in no inventory, and is found by the name that its key is pinned under.
	_, err = pins.Add(t.Context(), "[gateway]:2222", sandbox.NewKey().PublicKey())
	w.Check(err)
	found, err := f.List(t.Context(), fleet.Query{Target: "b,gateway:2222"})
	w.Check(err)
	if n, err := Forget(t.Context(), f, pins, found); n != 2 {
		t.Fatalf("forgot %d, %v", n, err)
	}
	want(Verified, Pinned, None, None)
}
