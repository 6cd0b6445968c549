package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestEveryHostGetsOneResultWithItsOutput(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.StartWith("c", sandbox.Refuse)
	w.StartWith("d", sandbox.ResetOutput)
	work := fleet.Command(`echo $HOSTNAME $V; echo err >&2; [ $HOSTNAME = a ]`, "V=x")
	results := w.Run(w.Open(), "*", work, fleet.Rollout{})
	if got := fleettest.Statuses(results); got != "a=ok b=failed c=unreachable d=lost" {
		t.Error(got)
	}
	if b := results[1]; string(b.Stdout) != "b x\n" || string(b.Stderr) != "err\n" || b.Exit != 1 {
		t.Errorf("b gave %q, %q and exit %d", b.Stdout, b.Stderr, b.Exit)
	}
}

func TestWavesStopAtAFailure(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	last := w.Start("c")
	f := w.Open()
	work := fleet.Command(`[ $HOSTNAME != b ]`)
	got := fleettest.Statuses(w.Run(f, "*", work, fleet.Rollout{Batch: 1}))
	if got != "a=ok b=failed c=skipped" || last.Dials.Load() != 0 {
		t.Errorf("%s, and c was dialled %d times", got, last.Dials.Load())
	}
	got = fleettest.Statuses(w.Run(f, "*", work, fleet.Rollout{Batch: 1, MaxFail: new(1)}))
	if got != "a=ok b=failed c=ok" {
		t.Error(got)
	}
	logins, err := f.Plan(t.Context(), w.Select(f, "*"), fleet.Rollout{Canary: 1})
	w.Check(err)
	if got := []int{logins[0].Wave, logins[1].Wave, logins[2].Wave}; !slices.Equal(got, []int{1, 2, 2}) {
		t.Errorf("the plan's waves are %v", got)
	}
}

func TestWorkCanLogInAgain(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	h := w.Start("a")
	twice := func(ctx context.Context, s *fleet.Session) error {
		err := fleet.Command("echo one")(ctx, s)
		s.Disconnect()
		return errors.Join(err, fleet.Command("echo two")(ctx, s))
	}
	r := w.Run(w.Open(), "a", twice, fleet.Rollout{})[0]
	if r.Err != nil || string(r.Stdout) != "one\ntwo\n" || h.Logins.Load() != 2 {
		t.Errorf("got %q, %v after %d logins", r.Stdout, r.Err, h.Logins.Load())
	}
}

func TestConnectionsOutliveARunOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for keep, want := range map[bool]int64{false: 3, true: 1} {
		w := fleettest.New(t)
		h := w.Start("a")
		f := w.Open(func(o *fleet.Options) { o.KeepConnections = keep })
		for range 3 {
			w.Check(w.Run(f, "a", fleet.Command("true"), fleet.Rollout{})[0].Err)
		}
		if got := h.Logins.Load(); got != want {
			t.Errorf("with KeepConnections %t, there were %d logins", keep, got)
		}
	}
}

func TestTimeoutAndHealthAreStages(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	f := w.Open()
	r := w.Run(f, "a", fleet.Command("sleep 600"), fleet.Rollout{Timeout: 50 * time.Millisecond})[0]
	if r.Status != sshrun.Timeout {
		t.Errorf("got %s: %v", r.Status, r.Err)
	}
	// The check passes at its third try.
	health := &fleet.Health{Command: `echo >> tries; [ $(wc -l < tries) -ge 3 ]`}
	w.Check(w.Run(f, "a", fleet.Command("true"), fleet.Rollout{Health: health})[0].Err)
	health = &fleet.Health{Command: "false", Timeout: 50 * time.Millisecond}
	r = w.Run(f, "a", fleet.Command("true"), fleet.Rollout{Health: health})[0]
	if !errors.Is(r.Err, cause.ErrHealth) {
		t.Errorf("got %s: %v", r.Status, r.Err)
	}
}

func TestResultsAreRecordedAsTheyCome(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.Start(name)
	}
	f := w.Open()
	other := w.Open()
	var during string
	work := func(ctx context.Context, s *fleet.Session) error {
		if s.Host.Name == "b" {
			return errors.New("no")
		}
		if s.Host.Name != "c" {
			return nil
		}
		if _, err := other.Select(ctx, "@failed"); !errors.Is(err, fleet.ErrTarget) {
			t.Errorf("while the run is in progress, @failed gave %v", err)
		}
		run, err := other.Recorded("last")
		if err == nil {
			during = fleettest.Statuses(run.Results)
		}
		return err
	}
	w.Run(f, "*", work, fleet.Rollout{Batch: 1, MaxFail: new(9), Record: new(fleet.Record)})
	if during != "a=ok b=failed c=running d=waiting" {
		t.Errorf("while c was running, the journal had %s", during)
	}
	if got := roster.Names(w.Select(other, "@failed or @lost")); !slices.Equal(got, []string{"b"}) {
		t.Errorf("afterwards they are %q", got)
	}
}

func TestBreakingOutOfTheLoopStopsTheRun(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	f := w.Open()
	started := make(chan struct{})
	stopped := false
	work := func(ctx context.Context, s *fleet.Session) error {
		if s.Host.Name == "a" {
			<-started
			return nil
		}
		close(started)
		<-ctx.Done()
		stopped = true
		return ctx.Err()
	}
	for _, err := range f.Run(t.Context(), w.Select(f, "*"), work, fleet.Rollout{}) {
		w.Check(err)
		break
	}
	if !stopped {
		t.Error("the loop ended before the other host's work did")
	}
}

func TestOutputThatCannotBeSavedFailsItsHost(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	full := errors.New("disk full")
	rollout := fleet.Rollout{Output: func(int) (fleet.Output, error) {
		return fleet.Output{Close: func(fleet.Result) error { return full }}, nil
	}}
	r := w.Run(w.Open(), "a", fleet.Command("true"), rollout)[0]
	if r.Status != sshrun.Failed || !errors.Is(r.Err, full) {
		t.Errorf("got %s: %v", r.Status, r.Err)
	}
}

func TestARunThatCannotBeginYieldsOnlyAnError(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	h := w.Start("a")
	closed := w.Open()
	keyless := w.Open()
	hosts := w.Select(closed, "a")
	closed.Close()
	w.Write("key", "not a key")
	for want, f := range map[string]*fleet.Fleet{"closed": closed, "private key": keyless} {
		var errs []error
		for _, err := range f.Run(t.Context(), hosts, fleet.Command("true"), fleet.Rollout{}) {
			errs = append(errs, err)
		}
		if len(errs) != 1 || errs[0] == nil || !strings.Contains(errs[0].Error(), want) || h.Dials.Load() != 0 {
			t.Errorf("got %v after %d dials, want %q", errs, h.Dials.Load(), want)
		}
	}
}

func TestRunsMayOverlap(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	f := w.Open(func(o *fleet.Options) { o.KeepConnections = true })
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			for _, r := range w.Run(f, "*", fleet.Command(fmt.Sprint("echo ", i)), fleet.Rollout{}) {
				if string(r.Stdout) != fmt.Sprintln(i) {
					t.Errorf("run %d got %q, %v", i, r.Stdout, r.Err)
				}
			}
		})
	}
	runs.Wait()
}

func TestAHostThatIsNotAdmittedIsNotDrained(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	admit := func(ctx context.Context, s *fleet.Session) error { return fleet.Command("[ $HOSTNAME = a ]")(ctx, s) }
	results := w.Execute(w.Open(), drainingRun("false", 2, fleet.Needs{Admit: admit}), fleet.Execution{})
	if admitted := results[0]; admitted.Stage != "work" || !admitted.Drained {
		t.Errorf("the admitted host gave %+v", admitted)
	}
	if refused := results[1]; refused.Stage != "login" || refused.Drained || refused.Status != sshrun.Failed {
		t.Errorf("the refused host gave %+v", refused)
	}
}

func TestAHostThatWasLeftDrainedCountsAgainstTheWave(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	first := w.Start("a")
	second := w.Start("b")
	f := w.Open()
	hooks := fleet.Rollout{Before: "true", After: "true"}
	w.Run(f, "b", fleet.Command("false"), hooks)
	second.Close()
	results := w.Run(f, "*", fleet.Command("true"), hooks)
	if fleettest.Statuses(results) != "a=skipped b=unreachable" || !results[1].Drained || first.Dials.Load() != 0 {
		t.Errorf("got %+v", results)
	}
}

func TestAFleetThatKeepsConnectionsSeesAFixBetweenRuns(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	bastion := w.Start("bastion")
	w.Start("inner")
	w.Write("config.d/via.yaml", "hosts: {inner: {via: bastion}}")
	pinsFile := filepath.Join(w.StateDir, "known_hosts")
	w.Check(os.WriteFile(pinsFile, []byte("id1 "+sandbox.NewKey().Authorized()+"\n"), 0o600))
	f := w.Open(func(o *fleet.Options) { o.KeepConnections = true })
	got := w.Run(f, "inner", fleet.Command("true"), fleet.Rollout{})[0]
	if !errors.Is(got.Err, hostkey.ErrChanged) {
		t.Fatalf("got %+v", got)
	}
	w.Check(os.Remove(pinsFile))
	got = w.Run(f, "inner", fleet.Command("true"), fleet.Rollout{})[0]
	if got.Err != nil || bastion.Logins.Load() != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestDurableWork(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	f := w.Open()
	durably := func(ctx context.Context, s *fleet.Session) error {
		return s.RunDurably(ctx, sshrun.Command{Line: "echo hello; exit 3", Stdout: s.Stdout}, nil)
	}
	tests := []struct {
		work       fleet.Work
		durable    bool
		wantErr    string
		wantStdout string
	}{
		{work: durably, durable: true, wantErr: "exit 3", wantStdout: "hello\n"},
		{work: durably, wantErr: "needs a rollout with Durable set"},
		{work: fleet.Command("echo hello"), durable: true, wantErr: "must be RunDurably alone"},
	}
	for _, test := range tests {
		got := w.Run(f, "a", test.work, fleet.Rollout{Durable: test.durable, Record: &fleet.Record{}})[0]
		if !strings.Contains(fmt.Sprint(got.Err), test.wantErr) || string(got.Stdout) != test.wantStdout {
			t.Errorf("got %q and %v, want %q and %s", got.Stdout, got.Err, test.wantStdout, test.wantErr)
		}
	}
}

func TestTraceStopsAtTheFirstHopThatFails(t *testing.T) {
	t.Parallel()
	tests := []struct {
		bastionFault sandbox.HostFault
		want         []string
	}{
		{"", []string{"bastion: true", "inner: true"}},
		{sandbox.Refuse, []string{"bastion: false"}},
	}
	for _, test := range tests {
		w := fleettest.New(t)
		w.StartWith("bastion", test.bastionFault)
		w.Start("inner")
		w.Write("config.d/via.yaml", "hosts: {inner: {via: bastion}}")
		f := w.Open()
		hops, err := f.Trace(t.Context(), w.Select(f, "inner")[0])
		w.Check(err)
		var got []string
		for _, hop := range hops {
			got = append(got, fmt.Sprintf("%s: %t", hop.Target.Name, hop.LoggedIn))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
