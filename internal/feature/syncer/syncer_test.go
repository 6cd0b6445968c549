package syncer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster/format"
)

func newSync(w *fleettest.World) Sync {
	return Sync{
		File:      filepath.Join(w.Dir, "roster.yaml"),
		Target:    "*",
		Fleet:     w.Open(),
		MaxShrink: 50,
		Writer:    render.Writer{Style: render.Style{Format: format.Salt}, Config: w.Config(), Log: w.Log},
	}
}

func wantSync(t *testing.T, s Sync, wantChanges string, wantErr error) Outcome {
	t.Helper()
	outcome, err := s.Run(t.Context())
	if got := fmt.Sprint(outcome.Changes); got != wantChanges || !errors.Is(err, wantErr) {
		t.Fatalf("got %s, %v; want %s, %v", got, err, wantChanges, wantErr)
	}
	return outcome
}

const noChange = "{[] [] []}"

func stop(in *providers.Instance) { in.State = "stopped" }

func TestChangesCompareTheOldAndNewFile(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "a"})
	w.Add(providers.Instance{Name: "b"})
	s := newSync(w)
	wantSync(t, s, "{[a b] [] []}", nil)
	wantSync(t, s, noChange, nil)
	w.Add(providers.Instance{Name: "c"})
	w.Change("a", stop)
	w.Change("b", func(in *providers.Instance) { in.PrivateIP = "127.0.0.2" })
	check := s
	check.Check = true
	wantSync(t, check, "{[c] [a] [b]}", nil)
	wantSync(t, s, "{[c] [a] [b]}", nil)
}

func TestAFailedSourceKeepsItsHostsAndTheirDuplicateNames(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	w.Add(providers.Instance{Name: "web", Region: "south"})
	s := newSync(w)
	w.Fail("south", errors.New("outage"))
	wantSync(t, s, noChange, ErrNoRecord)
	w.Fail("south", nil)
	wantSync(t, s, "{[web-id1 web-id2] [] []}", nil)
	w.Fail("south", errors.New("outage"))
	w.Add(providers.Instance{Name: "db"})
	if outcome := wantSync(t, s, "{[db] [] []}", nil); len(outcome.Stale) != 1 || outcome.Stale[0].Since.IsZero() {
		t.Errorf("the stale sources are %v", outcome.Stale)
	}
}

func TestRefusals(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "db"})
	for range 6 {
		w.Add(providers.Instance{Name: "web"})
	}
	s := newSync(w)
	forced := s
	forced.Force = true

	w.Write("roster.yaml", "mine: 192.0.2.1\n")
	wantSync(t, s, noChange, ErrRefused)
	_, err := forced.Run(t.Context())
	w.Check(err)

	unlock, err := lock(s.File)
	w.Check(err)
	wantSync(t, s, noChange, ErrRefused)
	unlock()

	w.Change("web", stop)
	wantSync(t, s, noChange, ErrRefused)
	s.MaxShrink = 100
	wantSync(t, s, "{[] [web-id2 web-id3 web-id4 web-id5 web-id6 web-id7] []}", nil)
	w.Change("db", stop)
	wantSync(t, s, noChange, ErrRefused)
	wantSync(t, forced, "{[] [db] []}", nil)
}

func TestTheHookIsRetriedUntilItSucceeds(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "a"})
	var output strings.Builder
	s := newSync(w)
	s.HookOutput = &output
	s.MetricsFile = filepath.Join(w.Dir, "metrics")
	s.OnChange = "echo failed; false"
	wantSync(t, s, "{[a] [] []}", ErrHook)
	metrics, err := os.ReadFile(s.MetricsFile)
	w.Check(err)
	if !regexp.MustCompile(`(?m)^roster_sync_success\{.*\} 0$`).Match(metrics) {
		t.Errorf("the metrics are\n%s", metrics)
	}
	s.OnChange = "echo passed"
	wantSync(t, s, noChange, nil)
	wantSync(t, s, noChange, nil)
	if output.String() != "failed\npassed\n" {
		t.Errorf("the hook printed %q", output.String())
	}
}
