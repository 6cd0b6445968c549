package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/runner"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun"
)

// A machine is the journals as one machine of a team sees them.
type machine struct {
	Runs
	// isOffline makes requests fail. losesReplies makes writes succeed, and seem to fail.
	isOffline, losesReplies atomic.Bool
	// stall, if set, is called once, after the next write of a piece has succeeded.
	stall atomic.Pointer[func()]
}

func newMachine(t *testing.T, bucket *buckettest.Memory) *machine {
	m := &machine{Runs: newRuns(t)}
	b := &backend.Bucket{Kind: bucket.Kind(func(r buckettest.Request, do func() error) error {
		switch {
		case m.isOffline.Load():
			return providers.ErrDenied
		case m.losesReplies.Load() && r.Method == "PUT":
			_ = do()
			return providers.ErrDenied
		case r.Method == "PUT" && strings.HasPrefix(r.Key, "runs/r1/") && m.stall.Load() != nil:
			defer (*m.stall.Swap(nil))()
		}
		return do()
	})}
	m.Bucket = &Bucket{Backend: b, Prefix: "runs/", Runners: runner.InBucket(b, "runners/")}
	return m
}

// withTwoMachines runs a test on a simulated clock.
func withTwoMachines(t *testing.T, test func(t *testing.T, alice, bob *machine)) {
	synctest.Test(t, func(t *testing.T) {
		bucket := &buckettest.Memory{Ahead: time.Hour}
		test(t, newMachine(t, bucket), newMachine(t, bucket))
	})
}

func beginRollout(t *testing.T, m *machine) *Writer {
	return beginWith(t, m.Runs, Summary{ID: "r1"}, Options{Required: true})
}

func wantStatuses(t *testing.T, m *machine, want ...sshrun.Status) {
	t.Helper()
	run, err := m.Read("r1")
	must(t, err)
	var got []sshrun.Status
	for _, e := range run.Entries {
		got = append(got, e.Outcome(run.Running).Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantIs(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func TestARunInABucketCanBeResumedOnlyOnceItIsSilent(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		w.Add(ended(0, sshrun.OK))
		w.Add(started(1))
		must(t, w.Sync())
		time.Sleep(time.Hour) // slow work is not silence
		_, _, err := bob.Reopen(t.Context(), "r1", Options{})
		wantIs(t, err, ErrRunning)

		alice.isOffline.Store(true)
		time.Sleep(time.Minute)
		if listed, err := bob.List(nil); err != nil || !listed[0].Running || listed[0].Silence < time.Minute {
			t.Errorf("got %+v and %v", listed, err)
		}
		time.Sleep(time.Minute + time.Second)
		successor, _, err := bob.Reopen(t.Context(), "r1", Options{})
		must(t, err)
		alice.isOffline.Store(false)
		w.Add(started(2))
		wantIs(t, w.Sync(), runner.ErrTakenOver)
		wantIs(t, w.Close(), runner.ErrTakenOver)
		must(t, successor.Close())
		wantStatuses(t, bob, sshrun.OK, sshrun.Lost, sshrun.Skipped, sshrun.Skipped)
	})
}

func TestAWriterThatIsTakenOverFindsOutAtItsNextWrite(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		seen, err := bob.Read("r1")
		must(t, err)
		must(t, bob.TakeOver(seen))
		w.Add(started(0)) // no time has passed, so only the fence can tell
		wantIs(t, w.Sync(), runner.ErrTakenOver)
		wantStatuses(t, bob, sshrun.Skipped, sshrun.Skipped, sshrun.Skipped, sshrun.Skipped)

		// A third person, who saw the same, does not end the successor.
		successor, _, err := bob.Reopen(t.Context(), "r1", Options{})
		must(t, err)
		if alice.TakeOver(seen) == nil {
			t.Error("the successor was taken over")
		}
		successor.Add(started(0))
		must(t, errors.Join(successor.Sync(), successor.Close()))
	})
}

func TestAWriterThatStallsDuringAWriteDoesNotStartItsStage(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		alice.stall.Store(new(func() {
			alice.isOffline.Store(true)
			defer alice.isOffline.Store(false)
			time.Sleep(runner.SilenceLimit + time.Second)
			successor, _, err := bob.Reopen(t.Context(), "r1", Options{})
			if err = errors.Join(err, successor.Close()); err != nil {
				t.Error(err)
			}
		}))
		w.Add(started(0))
		wantIs(t, w.Sync(), runner.ErrTakenOver)
	})
}

func TestAPieceWhoseReplyWasLostIsNotTakenForAFence(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		alice.losesReplies.Store(true)
		time.AfterFunc(30*time.Second, func() { alice.losesReplies.Store(false) })
		w.Add(started(0))
		must(t, w.Sync())
		w.Add(ended(0, sshrun.OK))
		must(t, w.Close())
		run, err := bob.Read("r1")
		must(t, err)
		if len(run.History[0]) != 1 || run.Counts()[sshrun.OK] != 1 {
			t.Errorf("got %+v", run)
		}
	})
}

func TestARolloutGivesUpOnABucketThatStaysUnavailable(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, _ *machine) {
		w := beginRollout(t, alice)
		var warnings []string
		alice.Bucket.Runners.Warn = func(message string) { warnings = append(warnings, message) }
		alice.isOffline.Store(true)
		w.Add(started(0))
		wantIs(t, w.Sync(), cause.ErrCutOff)
		if len(warnings) != 1 || !strings.Contains(warnings[0], "keeps trying") {
			t.Errorf("got the warnings %q", warnings)
		}
		alice.isOffline.Store(false)
		w.Add(started(1))
		wantIs(t, w.Sync(), cause.ErrCutOff)
	})
}

func TestAPlainRunThatCannotWriteLeavesItsHostsLost(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		var warnings atomic.Int32
		w := beginWith(t, alice.Runs, Summary{ID: "r1"}, Options{Warn: func(error) { warnings.Add(1) }})
		w.Add(ended(0, sshrun.OK))
		synctest.Wait()
		alice.isOffline.Store(true)
		w.Add(started(1))
		must(t, w.Sync())
		wantIs(t, w.Close(), backend.ErrUnavailable)
		time.Sleep(runner.SilenceLimit + time.Second)
		wantStatuses(t, bob, sshrun.OK, sshrun.Lost, sshrun.Lost, sshrun.Lost)
		if warnings.Load() != 1 {
			t.Errorf("got %d warnings", warnings.Load())
		}
	})
}

func TestAJournalThatLacksAPieceIsRefused(t *testing.T) {
	for piece := range 3 {
		withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
			w := beginRollout(t, alice)
			for host := range 2 {
				w.Add(started(host))
				must(t, w.Sync())
			}
			must(t, w.Close())
			must(t, bob.Bucket.Backend.Delete(bob.Bucket.pieceKey("r1", piece)))
			_, err := bob.Read("r1")
			wantIs(t, err, errMissingPiece)
			_, _, err = bob.Reopen(t.Context(), "r1", Options{})
			wantIs(t, err, errMissingPiece)
		})
	}
}

func TestAResultWithAnUnknownStatusIsRefused(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		w.Add(ended(0, "\x1b[2J"))
		must(t, w.Close())
		if _, err := bob.Read("r1"); err == nil || !strings.Contains(err.Error(), "is not a status") {
			t.Errorf("got %v", err)
		}
	})
}

// hugeListing claims that each object is as large as one may be.
type hugeListing struct{ backend.Backend }

func (b hugeListing) List(prefix string) ([]backend.Listed, error) {
	listed, err := b.Backend.List(prefix)
	for i := range listed {
		listed[i].Size = backend.MaxObjectSize
	}
	return listed, err
}

func TestAJournalPastTheLimitIsRefusedBeforeItIsRead(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		w := beginRollout(t, alice)
		for range maxJournalSize / backend.MaxObjectSize {
			w.Add(started(0))
			must(t, w.Sync())
		}
		bob.Bucket.Backend = hugeListing{bob.Bucket.Backend}
		if _, err := bob.Read("r1"); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPiecesHoldWholeLines(t *testing.T) {
	line := func(size int) []byte { return append(bytes.Repeat([]byte("x"), size-1), '\n') }
	rest := slices.Concat(line(10), line(pieceSize-10), line(1), line(pieceSize+1), line(5))
	var sizes []int
	for len(rest) > 0 {
		var piece []byte
		piece, rest = cutPiece(rest)
		sizes = append(sizes, len(piece))
	}
	if want := []int{pieceSize, 1, pieceSize + 1, 5}; !slices.Equal(sizes, want) {
		t.Errorf("got %v, want %v", sizes, want)
	}
}

func TestPruningABucketRemovesAllOfAnOldRun(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		for _, id := range []string{"old", "claimed"} {
			must(t, begin(t, alice.Runs, id).Close())
		}
		must(t, alice.Abandon("old"))
		begin(t, alice.Runs, "running")
		time.Sleep(2 * time.Hour)
		must(t, begin(t, alice.Runs, "new").Close())
		bob.Prune(time.Hour, func() ([]string, error) { return []string{"claimed"}, nil })
		var keys []string
		for _, prefix := range []string{"runs/", "runs/old/"} {
			listed, err := bob.Bucket.Backend.List(prefix)
			must(t, err)
			for _, object := range listed {
				keys = append(keys, object.Key)
			}
		}
		if got := strings.Join(keys, " "); got != "runs/claimed.json runs/new.json runs/running.json" {
			t.Errorf("got %s", got)
		}
	})
}

func TestABucketAdoptsTheLocalRunsThatHaveEnded(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		local := newRuns(t)
		w := begin(t, local, "r1")
		w.Add(ended(0, sshrun.OK))
		w.Add(started(1))
		must(t, errors.Join(w.Close(), local.Abandon("r1"), begin(t, local, "r2").Close()))
		begin(t, local, "r3")

		var adopted []string
		running, err := alice.Adopt(local.Dir, map[string]bool{"r2": true}, func(run *Run) { adopted = append(adopted, run.ID) })
		if err != nil || !slices.Equal(adopted, []string{"r1"}) || !slices.Equal(running, []string{"r3"}) {
			t.Fatalf("got %v, %v and %v", adopted, running, err)
		}
		want, err := local.Read("r1")
		must(t, err)
		got, err := bob.Read("r1")
		must(t, err)
		if !got.Abandoned || !reflect.DeepEqual(got.Entries, want.Entries) || !reflect.DeepEqual(got.Plan, want.Plan) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		_, err = bob.Read("r2")
		wantIs(t, err, fs.ErrNotExist)
	})
}

func TestABucketGetsNoOutputOfAnEarlierRunThatHadInput(t *testing.T) {
	withTwoMachines(t, func(t *testing.T, alice, bob *machine) {
		local := newRuns(t)
		plan := Plan{Hosts: Members(hosts[:2]), Waves: waves.Plan(waves.InOrder(2), 0, 0), Stages: []Stage{Work}}
		plan.Spec = &spec.Spec{Work: spec.Work{Command: &spec.Command{Stdin: true}}}
		w, err := local.Begin(t.Context(), Summary{ID: "r1"}, plan, Options{})
		must(t, err)
		output := Output{Kept: true, Stdout: []byte("secret")}
		w.Add(Entry{Host: 0, Stage: Work, Result: &Result{Status: sshrun.Failed, Output: output}})
		w.Add(Entry{Host: 1, Stage: Work, WorkOutput: output})
		must(t, w.Close())
		_, err = alice.Adopt(local.Dir, nil, func(*Run) {})
		must(t, err)
		wantStatuses(t, bob, sshrun.Failed, sshrun.Lost)
		piece, err := bob.Bucket.Backend.Get(bob.Bucket.pieceKey("r1", 0))
		if err != nil || bytes.Contains(piece.Content, []byte("stdout")) {
			t.Errorf("got %s and %v", piece.Content, err)
		}
	})
}

// FuzzBucket checks that no content of a bucket makes a reader panic, or gives a run another id.
func FuzzBucket(f *testing.F) {
	run := Run{Summary: Summary{ID: "../r2"}, Plan: Plan{Hosts: Members(hosts[:1]), Stages: []Stage{Work}}}
	run.Waves = waves.Plan(waves.InOrder(1), 0, 0)
	f.Add([]byte(`{"version":1,"summary":{"id":"../r2"},"pieces":1,"unconfirmed":true,"runner":"../x"}`),
		encodePiece("w", slices.Concat(run.preamble(), encodeLine(started(0)))))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, head, piece []byte) {
		b := &backend.Bucket{Kind: new(buckettest.Memory).Kind(nil)}
		runs := Runs{Dir: dir, Bucket: &Bucket{Backend: b, Prefix: "runs/", Runners: runner.InBucket(b, "runners/")}}
		_, headErr := b.Create("runs/r1.json", head)
		_, pieceErr := b.Create("runs/r1/000001", piece)
		must(t, errors.Join(headErr, pieceErr))
		if run, err := runs.Read("r1"); err == nil && (run.ID != "r1" || len(run.Counts()) > len(run.Hosts)) {
			t.Errorf("got %+v", run)
		}
		listed, err := runs.List(func(error) {})
		if err != nil || len(listed) > 0 && listed[0].ID != "r1" {
			t.Errorf("got %+v and %v", listed, err)
		}
	})
}
