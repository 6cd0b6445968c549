package setup_test

import (
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestInit(t *testing.T) {
	t.Chdir(t.TempDir())
	driver := new(fleettest.Cloud).Driver()
	clitest.Roster{Driver: driver}.Run(t, []clitest.Step{
		{Args: "init --demo", Status: 2, Stderr: `--demo brings its own config`},
		{Args: "init --config=", Status: 2, Stderr: `--config is empty`},
		{Args: "init -c new.yaml", Status: 2, Stderr: `no cloud's credentials, so nothing was written`},
	})
	driver.Ambient = func() bool { return true }
	clitest.Roster{Driver: driver}.Run(t, []clitest.Step{
		{Args: "init -c a&b.yaml", Stdout: `(?s)^Wrote \S+/a&b.yaml, .*driver: fake\n.*  roster --config 'a&b.yaml' ls `},
		{Args: "init -c a&b.yaml", Status: 2, Stderr: `a&b.yaml exists already`},
	})
}

func TestImport(t *testing.T) {
	w := fleettest.New(t)
	t.Chdir(w.Dir)
	const inventory = "plugin: aws_ec2\nregions: [us-east-1]\nhostnames: [instance-id]\n"
	w.Write("plain.aws_ec2.yml", inventory)
	w.Write("jinja.aws_ec2.yml", inventory+"groups: {big: cpu_options.core_count > 8}\n")
	clitest.Roster{Driver: w.Driver()}.Run(t, []clitest.Step{
		{Args: "import plain.aws_ec2.yml", Stdout: `driver: ec2`, Stderr: `^roster: note: `},
		{Args: "import -q plain.aws_ec2.yml", Stdout: `driver: ec2`},
		{Args: "import jinja.aws_ec2.yml", Status: 2, Stderr: `^roster: jinja.aws_ec2.yml:4: big: .*\n.*use --partial`},
		{
			Args:   "import -q --partial jinja.aws_ec2.yml",
			Stdout: `# NOT TRANSLATED: jinja.aws_ec2.yml:4`,
			Stderr: `^roster: warning: not translated: jinja.aws_ec2.yml:4: big: .*\n$`,
		},
		{Args: "import missing.yml", Status: 2, Stderr: `missing.yml: no such file`},
	})
}

func TestDoctor(t *testing.T) {
	w := fleettest.New(t)
	w.Start("web")
	w.StartWith("db", sandbox.Refuse)
	program := clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}
	program.Run(t, []clitest.Step{
		{Args: "doctor --offline", Stdout: `^ok +config `},
		{Args: "doctor --offline web", Status: 2, Stderr: `--offline dials nothing, so it takes no target`},
		{Args: "doctor (", Status: 2, Stderr: `^roster: .*\(`},
		{Args: "doctor web", Stdout: `(?m)^ok +route .*web`},
		{Args: "doctor db", Status: 1, Stdout: `(?m)^failed +route .*db`, Stderr: `^roster: 1 check failed\n$`},
	})
	// To any other command, a broken config is a usage error. To doctor it is a failed check.
	w.Write("config.yaml", "no_such_key: 1\n")
	program.Run(t, []clitest.Step{{
		Args:   "doctor --json",
		Status: 1,
		Stdout: `^\{"check":"config","subject":"","status":"failed","detail":".*no_such_key.*\}\n$`,
		Stderr: `^roster: 1 check failed\n$`,
	}})
}
