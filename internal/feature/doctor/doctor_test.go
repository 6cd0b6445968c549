package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestVerdictSplitsTheFixFromTheCause(t *testing.T) {
	denied := fmt.Errorf("zone a: %w, or exclude it", &providers.Error{Message: "no; really", Hint: "allow it"})
	for err, want := range map[error]string{
		nil:                    "ok       x           it: fine",
		denied:                 "failed   x           it: zone a: no; really. Fix: allow it, or exclude it",
		errors.New("one\ntwo"): "failed   x           it: one; two. Fix: in general",
	} {
		if got := Verdict("x", "it", "fine", err, "in general").String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A third cloud need implement none of the optional interfaces.
func TestADriverWithOnlyAListingIsChecked(t *testing.T) {
	w := fleettest.New(t)
	w.Start("up")
	w.StartWith("down", "refuse")
	var got []string
	d := Doctor{
		Config: w.Config(), Fleet: w.Open(func(o *fleet.Options) { o.KeepConnections = true }), Drivers: []providers.Driver{w.Driver()},
		Target: "*", Routes: true, Timeout: time.Minute,
		Report: func(c Check) { got = append(got, c.Name+"="+string(c.Status)) },
	}
	w.Check(d.Run(t.Context()))
	if want := "config=ok key=ok state=ok agent=skipped listing=ok hosts=ok login=ok route=failed route=ok"; strings.Join(got, " ") != want {
		t.Errorf("got %s", strings.Join(got, " "))
	}
}

func TestAnAccountNeedsNoName(t *testing.T) {
	listed := &account{listings: []roster.Listing{{}}}
	d := Doctor{Fleet: fleettest.New(t).Open()}
	if got := d.checkAccount(t.Context(), listed); len(got) != 1 || got[0].Status != OK {
		t.Errorf("got %v", got)
	}
}
