package journal

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/packages"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func instance(name, account, id string) *roster.Host {
	return &roster.Host{Name: name, BareName: name, Instance: &providers.Instance{Driver: "d", Account: account, ID: id}}
}

var hosts = []*roster.Host{
	instance("a", "1", "i-1"),
	instance("b", "1", "i-2"),
	instance("c", "1", "i-3"),
	{Name: "nas"},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s Runs) files() files { return files{dir: s.Dir} }

func newRuns(t testing.TB) Runs { return Runs{Dir: t.TempDir(), Last: new(memoryPointer)} }

// A memoryPointer keeps the last run's id in memory.
type memoryPointer struct{ id string }

func (p *memoryPointer) Forget() { p.id = "" }

func (p *memoryPointer) Set(id string, _ bool) error {
	p.id = id
	return nil
}

func (p *memoryPointer) Get() (LastRun, error) {
	if p.id == "" {
		return LastRun{}, ErrNoRun
	}
	return LastRun{ID: p.id}, nil
}

func begin(t *testing.T, s Runs, id string) *Writer {
	return beginWith(t, s, Summary{ID: id, Time: time.Now()}, Options{})
}

// beginWith starts a run on all the hosts, in one wave.
func beginWith(t *testing.T, s Runs, summary Summary, o Options) *Writer {
	w, err := s.Begin(t.Context(), summary, Plan{
		Hosts:  Members(hosts),
		Waves:  waves.Plan(waves.InOrder(len(hosts)), 0, 0),
		Stages: []Stage{Work},
	}, o)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func started(host int) Entry { return Entry{Host: host, Stage: Work} }

func ended(host int, status sshrun.Status) Entry {
	return Entry{Host: host, Stage: Work, Result: &Result{Status: status}}
}

// wantGroups checks which of a run's hosts are ok, lost and failed.
func wantGroups(t *testing.T, s Runs, run, want string) {
	t.Helper()
	// A copy is not locked, and so reads as it would after a kill.
	copied := Runs{Dir: t.TempDir(), Last: s.Last}
	must(t, os.CopyFS(copied.Dir, os.DirFS(s.Dir)))
	var got []string
	for _, kind := range []string{"ok", "lost", "failed"} {
		g, err := copied.Group(kind, run)
		must(t, err)
		got = append(got, fmt.Sprint(kind, " ", g.Names))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %s, want %s", strings.Join(got, ", "), want)
	}
}

func TestTheJournalIsAccurateAfterEachEntry(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "r1")
	wantGroups(t, s, Last, "ok [], lost [], failed [a b c nas]")
	w.Add(started(0))
	w.Add(started(1))
	wantGroups(t, s, Last, "ok [], lost [a b], failed [c nas]")
	w.Add(ended(0, sshrun.OK))
	wantGroups(t, s, Last, "ok [a], lost [b], failed [c nas]")

	// A result that arrives after Close may come from cutting the connection.
	must(t, w.Close())
	w.Add(ended(1, sshrun.Failed))
	wantGroups(t, s, Last, "ok [a], lost [b], failed [c nas]")
	if w.Sync() == nil {
		t.Error("a closed journal lets work begin")
	}
	if info, err := os.Stat(s.files().path("r1")); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHostsAreFoundByIdentity(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "r1")
	if _, err := s.Group("failed", Last); !errors.Is(err, ErrRunning) {
		t.Errorf("while the run is in progress, got %v", err)
	}
	must(t, w.Close())
	failed, err := s.Group("failed", Last)
	must(t, err)
	for h, want := range map[*roster.Host]string{
		instance("renamed", "1", "i-1"): "a",
		instance("a", "1", "i-9"):       "",
		instance("a", "2", "i-1"):       "",
		instance("nas", "1", "i-9"):     "",
		{Name: "nas"}:                   "nas",
		{Name: "a"}:                     "",
	} {
		if got := failed.Find(h); got != want {
			t.Errorf("%+v: got %q", h.Identity(), got)
		}
	}
}

func TestAJournalCutAtAnyByteGivesItsWholeEntries(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "r1")
	sizes := []int64{w.sink.(*fileSink).size}
	want := [][]Entry{slices.Clone(w.run.Entries)}
	for _, e := range []Entry{started(0), started(1), ended(0, sshrun.OK), ended(1, sshrun.Failed)} {
		w.Add(e)
		sizes = append(sizes, w.sink.(*fileSink).size)
		want = append(want, slices.Clone(w.run.Entries))
	}
	must(t, w.Close())
	for size := w.sink.(*fileSink).size; size >= sizes[0]; size-- {
		must(t, os.Truncate(s.files().path("r1"), size))
		if size < sizes[len(sizes)-1] {
			sizes = sizes[:len(sizes)-1]
			want = want[:len(want)-1]
		}
		run, err := s.Read("r1")
		must(t, err)
		listed, err := s.List(func(err error) { t.Error(err) })
		must(t, err)
		if !reflect.DeepEqual(run.Entries, want[len(want)-1]) || !maps.Equal(listed[0].Counts, run.Counts()) {
			t.Fatalf("at %d bytes: got %+v, listed as %v", size, run.Entries, listed[0].Counts)
		}
	}
}

func appendTo(t *testing.T, path, text string) {
	content, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(path, append(content, text...), 0o600)))
}

func TestReopenCutsOffAPartlyWrittenEntry(t *testing.T) {
	for _, torn := range []string{`{"host":1,"stage":"wo` + strings.Repeat(" ", 200), "\x00\x00\x00\n"} {
		s := newRuns(t)
		must(t, begin(t, s, "r1").Close())
		appendTo(t, s.files().path("r1"), torn)
		w, _, err := s.Reopen(t.Context(), "r1", Options{})
		must(t, err)
		w.Add(started(2))
		w.Add(ended(2, sshrun.OK))
		must(t, w.Close())
		wantGroups(t, s, "r1", "ok [c], lost [], failed [a b nas]")
	}
}

func TestADamagedJournalIsRefused(t *testing.T) {
	const head = `{"version":1}` + "\n" + `{"id":"bad"}` + "\n"
	const whole = head + `{"hosts":[{"machine":"nas","name":"nas"}],"waves":[{"hosts":[0]}]}` + "\n"
	s := newRuns(t)
	begin(t, s, "good")
	const hostInWaveTwice = `{"hosts":[{"machine":"nas"}],"waves":[{"hosts":[0,0]}]}` + "\n"
	for content, want := range map[string]string{
		"":                          "could not be recorded",
		head:                        "could not be recorded",
		`{"version":99}` + "\n":     "format version 99",
		whole + "{\n{}\n":           "damaged",
		whole + `{"host":1}` + "\n": "no host 1",
		head + hostInWaveTwice:      "its waves",
	} {
		must(t, os.WriteFile(s.files().path("bad"), []byte(content), 0o600))
		_, readErr := s.Read("bad")
		var listErr error
		listed, err := s.List(func(err error) { listErr = err })
		must(t, err)
		bothReportIt := strings.Contains(fmt.Sprint(readErr), want) && strings.Contains(fmt.Sprint(listErr), want)
		if !bothReportIt || len(listed) != 1 {
			t.Errorf("%q: got %v, and listed %v with %v", content, readErr, listed, listErr)
		}
	}
}

func TestOnlyOneProcessCanWriteAJournal(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "r1")
	running := func() bool {
		listed, err := s.List(func(err error) { t.Error(err) })
		must(t, err)
		return listed[0].Running
	}
	if _, _, err := s.Reopen(t.Context(), "r1", Options{}); !errors.Is(err, ErrRunning) || !running() {
		t.Errorf("got %v", err)
	}
	must(t, w.Close())
	if running() {
		t.Error("a closed run is listed as running")
	}
	again, _, err := s.Reopen(t.Context(), "r1", Options{})
	must(t, err)
	defer again.Close()
	if !running() {
		t.Error("a resumed run is not listed as running")
	}
}

func TestAJournalIsRefusedAfterAFailedWrite(t *testing.T) {
	s := newRuns(t)
	var warned error
	w := beginWith(t, s, Summary{ID: "r1"}, Options{
		Warn:      func(err error) { warned = err },
		DiskError: func() error { return syscall.ENOSPC },
	})
	w.Add(started(0))
	if _, err := s.Read("r1"); err == nil || warned == nil || w.Sync() != nil {
		t.Errorf("reading gave %v, and the warning was %v; or the run is held up", err, warned)
	}
	must(t, w.Close())
	wantGroups(t, s, "r1", "ok [], lost [a], failed [b c nas]")
}

func TestAStoredResultKeepsItsCauses(t *testing.T) {
	err := fmt.Errorf("it said no: %w", cause.ErrHealth)
	got := Entry{Result: NewResult(sshrun.ResultOf(err))}.Outcome(false)
	if got.Status != sshrun.Failed || got.Err.Error() != err.Error() {
		t.Errorf("got %+v", got)
	}
	if !errors.Is(got.Err, cause.ErrHealth) || errors.Is(got.Err, cause.ErrReboot) {
		t.Errorf("got %#v, want an error that matches only ErrHealth", got.Err)
	}
}

func TestALineHasALimit(t *testing.T) {
	for name, line := range map[string]string{
		"long":  strings.Repeat("x", maxLine+1),
		"dense": "[" + strings.Repeat("0,", 2_000_000+1) + "0]\n",
	} {
		s := newRuns(t)
		w := begin(t, s, "r1")
		must(t, w.sink.(*fileSink).write([]byte(line)))
		must(t, w.Close())
		if _, err := s.Read("r1"); !errors.Is(err, errTooLong) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	// Begin refuses to write a journal that could not be read back.
	huge := Summary{ID: "r2", Work: strings.Repeat("x", maxLine)}
	if _, err := newRuns(t).Begin(t.Context(), huge, Plan{}, Options{}); !errors.Is(err, errTooLong) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead checks that any file that is accepted as a journal has an entry for each host, at the host's index.
func FuzzRead(f *testing.F) {
	w := &Writer{run: &Run{Plan: Plan{
		Hosts:  Members(hosts),
		Waves:  waves.Plan(waves.InOrder(len(hosts)), 1, 2),
		Stages: []Stage{Work},
	}}}
	f.Add(slices.Concat(w.run.preamble(), encodeLine(started(1)), encodeLine(ended(1, sshrun.Failed))))
	s := newRuns(f)
	f.Fuzz(func(t *testing.T, content []byte) {
		must(t, os.MkdirAll(s.Dir, 0o700))
		must(t, os.WriteFile(s.files().path("r"), content, 0o600))
		_, err := s.List(func(error) {})
		must(t, err)
		run, err := s.Read("r")
		if err != nil {
			return
		}
		for i := range run.Hosts {
			if e := run.Entries[i]; e.Host != i || e.Outcome(false).Status != e.Status() {
				t.Errorf("host %d has the entry %+v", i, e)
			}
		}
	})
}

func TestAnEntryOfAStageThatTheRunLacksIsDamage(t *testing.T) {
	s := newRuns(t)
	begin(t, s, "r1").Add(Entry{Stage: "other", Passed: true})
	if _, err := s.Read("r1"); err == nil || !strings.Contains(err.Error(), `is damaged: it has no stage "other"`) {
		t.Errorf("got %v", err)
	}
}

func (p *memoryPointer) All() ([]string, error) {
	last, _ := p.Get()
	return []string{last.ID}, nil
}

func TestARequiredJournalCatchesUpAfterAFullDisk(t *testing.T) {
	s := newRuns(t)
	var diskError error = syscall.ENOSPC
	w := beginWith(t, s, Summary{ID: "r1"}, Options{Required: true, DiskError: func() error { return diskError }})
	w.Add(started(0))
	run, err := s.Read("r1")
	if err != nil || !run.Behind || run.Entries[0].Stage != "" || !errors.Is(w.Sync(), syscall.ENOSPC) {
		t.Errorf("while the disk is full, got %+v, %v", run, err)
	}
	diskError = nil
	must(t, w.Sync())
	if run, err = s.Read("r1"); err != nil || run.Behind || run.Entries[0].Stage != Work {
		t.Errorf("afterwards, got %+v, %v", run, err)
	}
}

func TestDetailsAreWrittenOnlyWhenTheyChange(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "r1")
	withDetails, cleared := started(0), started(1)
	withDetails.Details = Details{Units: []string{"nginx.service"}, Patch: &packages.Report{Kernel: "6.1"}}
	cleared.Units = []string{"cron.service"}
	for _, e := range []Entry{withDetails, cleared, withDetails, started(1), withDetails} {
		w.Add(e)
	}
	must(t, w.Close())
	run, err := s.Read("r1")
	must(t, err)
	if !reflect.DeepEqual(run.Entries[0].Details, withDetails.Details) || run.Entries[1].Units != nil {
		t.Errorf("got %+v", run.Entries[:2])
	}
	content, err := os.ReadFile(s.files().path("r1"))
	must(t, err)
	if n := strings.Count(string(content), "nginx.service"); n != 1 {
		t.Errorf("the units are written %d times", n)
	}
}

func TestAVeryLargeJournalKeepsResultsButNoMoreOutput(t *testing.T) {
	s := newRuns(t)
	w := begin(t, s, "large")
	w.run.size = maxSizeWithOutput
	for host := range 2 {
		e := ended(host, sshrun.Failed)
		e.Result.Output = Output{Kept: true, Stdout: []byte("why")}
		w.Add(e)
	}
	must(t, w.Close())
	run, err := s.Read("large")
	must(t, err)
	if first := run.Entries[0].Result; string(first.Stdout) != "why" || first.Truncated {
		t.Errorf("the last result within the size is %+v", first)
	}
	if second := run.Entries[1].Result; second.Status != sshrun.Failed || second.Stdout != nil || !second.Truncated {
		t.Errorf("the first result past the size is %+v", second)
	}
}
