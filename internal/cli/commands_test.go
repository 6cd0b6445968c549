package cli_test

import (
	"regexp"
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestTheRootCommand(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	clitest.Roster{Driver: w.Driver(), StateDir: w.StateDir}.Run(t, []clitest.Step{
		{Args: "--version", Stdout: `^roster version \S+ go\S+ \w+/\w+\n$`},
		{Args: "help targets", Stdout: `^A target selects hosts`},
		{Args: "ls --names --config-dir " + w.Dir, Stdout: `^web\n$`},
		{Args: "ls --nope", Status: 2, Stderr: `unknown flag: --nope; see roster ls --help`},
		// These flags are meant for the remote command.
		{Args: "run web df -h", Status: 2, Stderr: `from "df" on; put -- before the command`},
		{Args: "run web ls --nope", Status: 2, Stderr: `from "ls" on; put -- before the command`},
	})
}

func TestCompletion(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web-1", Tags: map[string]string{"Role": "web"}})
	w.Add(providers.Instance{Name: "web-2", Tags: map[string]string{"Role": "$(id)"}})
	w.Write("config.d/groups.yaml", "groups: {front: web-*}\nkeyed_groups: ['in_{region}']\n")
	// The last line is cobra's directive. 4 turns file names off, and 6 also leaves out the space after the word.
	var steps []clitest.Step
	for args, want := range map[string]string{
		"ls we":                 "web-1\nweb-2\n:4\n",
		"ssh we":                "web-1\nweb-2\n:4\n",
		"ls @f":                 "@failed\n@front\n:4\n",
		"ls @in":                "@in_north\n:4\n",
		"ls tag.R":              "tag.Role=\n:6\n",
		"ls tag.Role=":          "tag.Role=web\n:4\n", // without the value that a shell would run
		"put web-1 fi":          ":0\n",
		"ls --columns name,zo":  "name,zone\n:4\n",
		"ls --sort=-ag":         "-age\n:4\n",
		"run --batch-by ta":     "tag.\n:6\n",
		"ls --roster-file - we": ":4\n",
	} {
		steps = append(steps, clitest.Step{
			Args:   "__complete " + args,
			Stdout: "^" + regexp.QuoteMeta(want) + "$",
			Stderr: clitest.Anything,
		})
	}
	clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}.Run(t, steps)
}
