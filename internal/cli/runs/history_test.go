package runs

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/sshrun"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestARunInProgressIsNotShownAsLost(t *testing.T) {
	world := fleettest.New(t)
	f := world.Open()
	journals, _ := f.Store().Runs()
	summary := journal.Summary{
		ID:     "r1",
		Time:   time.Now(),
		User:   "ops",
		Target: strings.Repeat("東", 40),
		Work:   "run one\ntwo",
	}
	w, err := journals.Begin(t.Context(), summary, journal.Plan{
		Stages: []journal.Stage{journal.Work, journal.Reboot},
		Hosts:  make([]journal.Member, 3),
		Waves:  waves.Plan(waves.InOrder(3), 0, 0),
	}, journal.Options{})
	world.Check(err)
	w.Add(journal.Entry{Host: 0, Result: &journal.Result{Status: sshrun.OK}})
	w.Add(journal.Entry{Host: 1, Stage: journal.Reboot, Drained: true})
	for _, want := range [][2]string{
		{"still running, 1 ok, 1 running, 1 waiting", "<nil>"},
		{"1 ok, 1 lost, 1 skipped", `roster ended during the stage "reboot"`},
	} {
		var printed strings.Builder
		listed, listErr := f.History()
		run, err := f.Recorded("last")
		world.Check(errors.Join(listErr, err, printTable(&printed, listed), w.Close()))
		if !strings.HasSuffix(printed.String(), " "+strings.Repeat("東", 27)+"...  "+want[0]+"  run one...\n") {
			t.Errorf("got %s", &printed)
		}
		if r := run.Results[1]; fmt.Sprint(r.Err) != want[1] || r.Stage != "reboot" || !r.Drained {
			t.Errorf("got %+v", r)
		}
	}
}
