package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestFlagsThatChooseHosts(t *testing.T) {
	w := fleettest.New(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.Add(providers.Instance{Name: name})
	}
	w.Add(providers.Instance{Name: "old", State: "stopped"})
	clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}.Run(t, []clitest.Step{
		{Args: "ping --dry-run --limit 3 --batch 2", Stdout: `^WAVE .*\n1 +a .*\n1 +b .*\n2 +c .*\n$`},
		{Args: "ping --dry-run --limit 50%", Stdout: `^WAVE .*\n1 +a .*\n1 +b .*\n$`},
		{Args: "ping --dry-run --limit 1%", Stdout: `^WAVE .*\n1 +a .*\n$`},
		{
			Args:   "ping a,b,old --dry-run --limit 1",
			Stdout: `^WAVE .*\n1 +a .*\n- +old .*stopped.*\n$`,
			Stderr: clitest.Anything,
		},
		{Args: "ping a,old --dry-run --require-all", Status: 4, Stderr: `old .* with --require-all nothing was started`},
	})
}

func TestConfirmationIsNotNeededUpToTheThresholdOrWithYes(t *testing.T) {
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.Write("config.d/options.yaml", "options: {confirm_over: 1}\n")
	clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}.Run(t, []clitest.Step{
		{Args: "run a -- true", Stderr: `1 ok\n$`},
		{Args: "run a,b --yes -- true", Stderr: `2 ok\n$`},
		{Args: "ping", Stdout: `b: ok`, Stderr: `2 ok\n$`}, // it changes nothing
	})
}

func TestOutDirReplacesTheOutputOnTheTerminal(t *testing.T) {
	w := fleettest.New(t)
	w.Start("a")
	dir := filepath.Join(t.TempDir(), "new")
	clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}.Run(t, []clitest.Step{
		{Args: "run a -q --stdin --out-dir " + dir + " -- cat", Stdin: "data"},
		{Args: "run a --out-dir " + dir + "/a.stdout -- true", Status: 2, Stderr: `^roster: --out-dir: `},
	})
	if got, err := os.ReadFile(filepath.Join(dir, "a.stdout")); string(got) != "data" {
		t.Errorf("got %q, %v", got, err)
	}
}
