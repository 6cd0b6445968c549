package runs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestShowAndResumeAFailedRun(t *testing.T) {
	w := fleettest.New(t)
	good := w.Start("a")
	bad := w.Start("b")
	program := clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}
	w.Check(os.WriteFile(filepath.Join(good.Dir, "ready"), nil, 0o600))
	program.Run(t, []clitest.Step{
		{Args: "show", Status: 2, Stderr: `no .*run`},
		{Args: "run * --env WORD=one -- test -e ready && echo $WORD", Status: 1, Stdout: `^a: one\n$`, Stderr: `1 failed`},
		{Args: "history", Stdout: `^ID .*\n.* \* +1 ok, 1 failed +run test -e ready && echo \$WORD\n$`},
		{Args: "history --json", Stdout: `^\{"id":.*"target":"\*",.*"counts":\{"failed":1,"ok":1\},"running":false,.*\}\n$`},
		{Args: "show", Stdout: `^run \w+, by .*\ntarget: \*\nwork: .*\n\na: ok\nb: failed \(exit 1\)\n$`,
			Stderr: `1 ok, 1 failed\n$`},
		{Args: "show last --json", Stdout: `\n\{"name":"b","status":"failed","exit":1,`, Stderr: clitest.Anything},
		{Args: "resume", Status: 1, Stderr: `skipping b: failed. .* --env WORD --retry-failed\n.*nothing left to do`},
		{Args: "resume --retry-failed", Status: 2, Stderr: `had --env for WORD`},
		{Args: "resume --retry-failed --env WORD=two --var a=1", Status: 2, Stderr: `had no --var`},
	})
	w.Check(os.WriteFile(filepath.Join(bad.Dir, "ready"), nil, 0o600))
	program.Run(t, []clitest.Step{
		{Args: "resume --retry-failed --env WORD=two", Stdout: `^b: two\n$`, Stderr: `1 ok\n$`},
		{Args: "history", Stdout: `^ID .*\n.* 2 ok .*\n$`},
		{Args: "resume", Stderr: `\nwork: .*\nroster: run \w+ has nothing left to do\n$`},
		{Args: "resume --var a=1", Status: 2, Stderr: `had no --var`},
	})
}

func TestASkippedHostFailsAResumeThatIsOtherwiseOK(t *testing.T) {
	w := fleettest.New(t)
	w.Start("a")
	good := w.Start("b")
	w.Check(os.WriteFile(filepath.Join(good.Dir, "ready"), nil, 0o600))
	clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}.Run(t, []clitest.Step{
		{Args: "run * --batch 1 -- test -e ready", Status: 1, Stderr: `1 failed, 1 skipped`},
		{Args: "resume --dry-run", Stdout: `^WAVE .*\n1 +b .*\n$`, Stderr: `skipping a`},
		{Args: "resume", Status: 1, Stderr: `1 ok\nroster: run \w+ is not finished: 1 host was skipped\n$`},
	})
}
