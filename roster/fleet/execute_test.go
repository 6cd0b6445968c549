package fleet_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// drainingRun returns a command with hooks, whose waves and limit on failures both have the given size.
func drainingRun(line string, size int, needs fleet.Needs) *fleet.Prepared {
	share := units.Share{N: size, Given: true}
	s := &spec.Spec{
		Target: "*",
		Work:   spec.Work{Command: &spec.Command{Line: line}},
		Rollout: spec.Rollout{
			Waves:  spec.Waves{Batch: share, MaxFail: share},
			Stages: spec.Stages{Before: "true", After: "true"},
		},
	}
	return &fleet.Prepared{Spec: s, Work: fleet.Command(line), Needs: needs}
}

func TestPercentagesAreOfThePresentHosts(t *testing.T) {
	hosts := append(slices.Repeat([]*roster.Host{{}}, 10), slices.Repeat([]*roster.Host{{Absent: true}}, 10)...)
	for percent, want := range map[int][2]int{25: {2, 2}, 1: {1, 0}, 100: {10, 10}} {
		share := units.Share{N: percent, Percent: true, Given: true}
		p := fleet.Prepared{Spec: &spec.Spec{Rollout: spec.Rollout{Waves: spec.Waves{Batch: share, MaxFail: share}}}}
		if r := p.Rollout(hosts, nil); [2]int{r.Batch, *r.MaxFail} != want {
			t.Errorf("%d%%: got a batch of %d and %d failures, want %v", percent, r.Batch, *r.MaxFail, want)
		}
	}
}

func TestWhatImpliesSudo(t *testing.T) {
	for _, test := range []struct {
		sudo         spec.Sudo
		hostAs, want bool
	}{
		{sudo: spec.Sudo{TTY: true}},
		{sudo: spec.Sudo{User: "postgres"}, want: true},
		{sudo: spec.Sudo{AskPassword: true}, want: true},
		{sudo: spec.Sudo{AskPassword: true}, hostAs: true},
	} {
		p := fleet.Prepared{Spec: &spec.Spec{Sudo: test.sudo}, Needs: fleet.Needs{HostAs: test.hostAs}}
		if p.As().Sudo != test.want {
			t.Errorf("%+v: got %t", test, !test.want)
		}
	}
}

func TestTheJournalKeepsTheSpecAndNotItsInput(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	f := w.Open()
	command := &spec.Command{Line: "echo $TOKEN; false", Env: []string{"TOKEN"}}
	s := &spec.Spec{Target: "a", Work: spec.Work{Command: command}}
	p, err := f.Prepare(s, spec.Input{Env: []string{"TOKEN=hunter2"}})
	w.Check(err)
	if got := w.Execute(f, p, fleet.Execution{})[0]; string(got.Stdout) != "hunter2\n" {
		t.Errorf("the command printed %q", got.Stdout)
	}
	run, err := f.Recorded("last")
	w.Check(err)
	stored, err := run.Spec()
	w.Check(err)
	output := string(run.Results[0].Stdout)
	if !reflect.DeepEqual(stored, s) || output == "" || strings.Contains(output, "hunter2") {
		t.Errorf("the journal has %+v, and the output %q", stored, output)
	}
}

func TestPutThenGet(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Write("motd", "hello")
	f := w.Open()
	motd := spec.Copy{From: "motd", To: "motd"}
	for i, step := range []struct {
		work        spec.Work
		wouldChange bool
	}{
		{spec.Work{Put: &spec.Put{Copy: motd, Check: true}}, true},
		{spec.Work{Put: &spec.Put{Copy: motd}}, false},
		{spec.Work{Put: &spec.Put{Copy: motd, Check: true}}, false},
		{spec.Work{Get: &spec.Get{Copy: spec.Copy{From: "motd", To: "back"}}}, false},
	} {
		p, err := f.Prepare(&spec.Spec{Target: "a", Dir: w.Dir, Work: step.work}, spec.Input{})
		w.Check(err)
		if got := w.Execute(f, p, fleet.Execution{})[0]; got.Err != nil || got.WouldChange != step.wouldChange {
			t.Errorf("step %d: got %+v", i, got)
		}
	}
	if content, err := os.ReadFile(w.Dir + "/back/a/motd"); string(content) != "hello" {
		t.Errorf("got %q and %v", content, err)
	}
}

func TestAKindMustBeRegistered(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t).Open()
	s := &spec.Spec{Work: spec.Work{Apply: &spec.Apply{}}}
	if _, err := f.Prepare(s, spec.Input{}); !strings.Contains(fmt.Sprint(err), `the kind "apply"`) {
		t.Errorf("got %v", err)
	}
	f.Register(spec.KindApply, func(*fleet.Fleet, *fleet.Prepared) error { return nil })
	if _, err := f.Prepare(s, spec.Input{}); err != nil {
		t.Error(err)
	}
}
