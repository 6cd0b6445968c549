package inventory_test

import (
	"errors"
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func newRoster(w *fleettest.World) clitest.Roster {
	return clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}
}

func TestBadFlagsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	var steps []clitest.Step
	for args, message := range map[string]string{
		"ls --names --json":                "use only one of --columns, --names and --json",
		"ls --names --columns zone":        "use only one of --columns, --names and --json",
		"ls --json --columns zone":         "use only one of --columns, --names and --json",
		"ls --sort -zoen":                  `unknown column "zoen"; did you mean "zone"`,
		"ls --columns=":                    "--columns is empty",
		"gen --format nope":                "nope",
		"sync":                             "sync needs -o FILE",
		"sync -o -":                        "sync needs -o FILE",
		"sync -o out --metrics-file ./out": "--metrics-file would replace the roster",
		"sync -o out --max-shrink 101":     "--max-shrink is a percentage",
		"sync -o out --allow-partial":      "roster sync does not take --allow-partial",
	} {
		steps = append(steps, clitest.Step{Args: args, Status: 2, Stderr: message})
	}
	newRoster(fleettest.New(t)).Run(t, steps)
}

func TestListingHosts(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web-10", Zone: "north-a"})
	w.Add(providers.Instance{Name: "web-9", Zone: "north-b"})
	w.Add(providers.Instance{Name: "old", State: "stopped"})
	newRoster(w).Run(t, []clitest.Step{
		{
			Args: "ls web-9",
			Stdout: `^NAME +ADDRESS +USER +PROVIDER +ZONE +INSTANCE +PROFILES\n` +
				`web-9 +127.0.0.1 +alice +cloud +north-b +id2 +-\n$`,
		},
		{Args: "ls --names", Stdout: `^web-9\nweb-10\n$`},
		{Args: "ls --names --sort zone", Stdout: `^web-10\nweb-9\n$`},
		{Args: "ls --all --columns name", Stdout: `^NAME +LEFT OUT\nold +.*stopped.*\nweb-9\nweb-10\n$`},
		{Args: "ls --json web-9", Stdout: `"name": ?"web-9"`},
		{Args: "ls db-*", Status: 4, Stderr: `no usable host matches`},
		{Args: "gen web-9", Stdout: `web-9"?:\n +host: "?127.0.0.1`},
		{Args: "gen db-*", Status: 4, Stderr: `no usable host matches`},
		{Args: "explain web-9", Stdout: `(?s)^web-9\n.* zone +north-b\n.* ssh_username +alice +config.yaml:1 `},
	})
}

func TestTheExitStatusOfASync(t *testing.T) {
	t.Chdir(t.TempDir())
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	newRoster(w).Run(t, []clitest.Step{
		{Args: "sync -o out --check -q", Status: 1, Stdout: `^added web\n$`},
		{Args: "sync -o out", Stdout: `^added web\n$`},
		{Args: "sync -o out"},
		{Args: "sync -o out --check"},
	})
	w.Fail("north", errors.New("throttled"))
	newRoster(w).Run(t, []clitest.Step{
		{Args: "sync -o out", Status: 3, Stderr: `throttled; its hosts are kept`},
		{Args: "gen", Status: 3, Stderr: `throttled`},
	})
}
