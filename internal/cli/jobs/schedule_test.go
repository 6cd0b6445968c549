package jobs

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func TestDescribeLastRun(t *testing.T) {
	at := time.Date(2026, 3, 1, 2, 30, 59, 0, time.UTC)
	for want, last := range map[string]*schedule.LastRun{
		"-":                                       nil,
		"ok at 2026-03-01 02:30":                  {Started: at, Status: sshrun.OK, Run: "k3"},
		"failed at 2026-03-01 02:30":              {Started: at, Status: sshrun.Failed},
		"failed at 2026-03-01 02:30, run k3":      {Started: at, Status: sshrun.Failed, Run: "k3"},
		"lost at 2026-03-01 02:30, drained, down": {Started: at, Status: sshrun.Lost, Drained: true, Down: true},
	} {
		if got := describeLastRun(last); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheTableOfJobs(t *testing.T) {
	next := time.Date(2026, 3, 1, 1, 30, 0, 0, time.UTC)
	jobs := []schedule.Listed{
		{Host: "db", Job: "dump", Cron: "30 2 * * *", Timezone: "CET", Next: next, Work: "pg_dump"},
		{Host: "old", Job: "tidy", Every: "6h", Gone: true, Work: "apply"},
	}
	const want = `HOST  JOB   SCHEDULE        NEXT (UTC)        LAST  WORK
db    dump  30 2 * * * CET  2026-03-01 01:30  -     pg_dump
old   tidy  every 6h        left the fleet    -     apply
`
	var got strings.Builder
	if err := printJobs(&got, jobs, false); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestAJobsResultIsIndentedAndEscaped(t *testing.T) {
	result := fleet.Result{
		Result: sshrun.ResultOf(errors.New("not ready")),
		Host:   &roster.Host{Name: "db"},
		Stage:  "health",
		Stdout: []byte("one\ntwo\n"),
		Stderr: []byte("\x1b[2J"),
	}
	result.Notes = []string{"slow"}
	const want = `db: job dump: failed (health): not ready
  note: slow
  one
  two
  \x1b[2J
`
	var got strings.Builder
	printJobResult(&got, &schedule.Job{Definition: job.Definition{Name: "dump"}}, result)
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}
