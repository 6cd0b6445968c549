package hosts_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudroster/roster/internal/cli/clitest"
	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func newRoster(w *fleettest.World) clitest.Roster {
	return clitest.Roster{Driver: w.Driver(), Config: w.Dir, StateDir: w.StateDir}
}

// The fleet is empty, so a command that wrongly gets past its checks has no host to run on.
func TestBadFlagsAreRefused(t *testing.T) {
	const tunnel = "proxy web --tunnel fake --account acme --region north --instance-id id1"
	var steps []clitest.Step
	for args, message := range map[string]string{
		"run web":                               "there is no command",
		"run web --raw --env A=1 -- id":         "--raw sends only the line itself",
		"run web --raw --sudo -- id":            "--raw sends only the line itself",
		"run web --stdin --no-stdin -- id":      "use only one of --stdin and --no-stdin",
		"run web --durable --tty -- id":         "--durable cannot be used with --tty",
		"run web --stdin --tty -- id":           "--stdin cannot be used with --tty",
		"run web --stdin --roster-file - -- id": "--stdin cannot be used with --roster-file -",
		"run web --env 1A=1 -- id":              "--env takes KEY=VALUE or KEY",
		"run web --script missing.sh":           "--script: .*missing.sh",
		"run web --limit 0 -- id":               "--limit cannot be 0",
		"ping --expect 2":                       "--expect needs --wait",
		"ping --wait 1m --expect 0":             "--expect takes a number of hosts",
		"ping --wait 1m --limit 1":              "cannot be used with --limit",
		"shell web --live --json":               "--live cannot be used with",
		"shell web --roster-file -":             "shell reads its lines from the input",
		"put web site/ www --sync":              "site/ could mean the folder or its contents",
		"ssh -L 8080:localhost:80 web":          "to forward a port, use roster forward",
		"ssh web --nope":                        "unknown flag: --nope; see roster ssh --help",
		"ssh -l ann bob@web":                    "both ann and bob are given as the user",
		"ssh -l a;b web":                        "is not a user name",
		"forward web":                           "there is nothing to forward",
		"hostkeys --forget":                     "--forget and --accept need a target",
		tunnel:                                  "--tunnel needs one --provider",
		tunnel + " --tunnel-client x":           "--tunnel-client takes builtin or vendor",
	} {
		steps = append(steps, clitest.Step{Args: args, Status: 2, Stderr: message})
	}
	newRoster(fleettest.New(t)).Run(t, steps)
}

func TestRun(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("web")
	script := w.Write("greet.sh", "echo hello $1\n")
	newRoster(w).Run(t, []clitest.Step{
		{Args: "run web -q --env WORD=hi -- echo $WORD there", Stdout: `^web: hi there\n$`},
		{Args: "run web -q --script " + script + " -- ann", Stdout: `^web: hello ann\n$`},
		{Args: "run web -q --ok-exit 3 -- exit 3", Stderr: clitest.Anything},
		{Args: "run web -q --stdin -- cat", Stdin: "data\n", Stdout: `^web: data\n$`},
		{Args: "run web -q --no-stdin -- cat", Stdin: "data\n"},
		{Args: "run web -q -- cat", Stdin: "data\n", Status: 2, Stderr: `data is waiting on standard input`},
	})
}

func TestPutAndGet(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("web")
	local := w.Write("motd", "hello")
	fetched := t.TempDir()
	newRoster(w).Run(t, []clitest.Step{
		{Args: "put web " + local + " copy --check", Status: 1, Stdout: `copy`, Stderr: `1 host would change`},
		{Args: "put web " + local + " copy", Stdout: clitest.Anything, Stderr: `^Copied 1 file, 5 B`},
		{Args: "get web copy " + fetched, Stdout: clitest.Anything, Stderr: `^Copied 1 file, 5 B`},
	})
	if got, err := os.ReadFile(filepath.Join(fetched, "web", "copy")); string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPingAndShell(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.StartWith("down", sandbox.Refuse)
	newRoster(w).Run(t, []clitest.Step{
		{Args: "ping a -q", Stdout: `a: ok\n$`},
		{Args: "ping down", Status: 5, Stdout: `^down: unreachable`, Stderr: `1 unreachable\n$`},
		{Args: "ping a,b -q --wait 1h --expect 2", Stdout: `(?s)a: ok\n.*b: ok\n$`},
		{Args: "shell a,b -q", Stdin: "echo hi\n", Stdout: `^== a,b \[2 hosts, ok\]\nhi\n$`},
		{Args: "shell a --live", Stdin: "echo 1\nfalse\necho 2\n", Status: 1, Stdout: `^a: 1\n$`, Stderr: `1 failed`},
	})
}

func TestCommandsForOneHost(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("web")
	w.StartWith("down", sandbox.Refuse)
	newRoster(w).Run(t, []clitest.Step{
		{Args: "ssh web echo a -q", Stdout: `^a -q\n$`}, // a flag after the command belongs to the command
		{Args: "ssh web exit 7", Status: 7},
		{Args: "ssh bob@web echo $USER", Stdout: `^bob\n$`},
		{Args: "ssh web -l bob echo $USER", Stdout: `^bob\n$`},
		{Args: "ssh * true", Status: 2, Stderr: `"\*" matches 2 hosts, and this takes one: down,web; --any picks one`},
		{Args: "ssh --any * true", Stderr: `^roster: chose web\n$`},
		{Args: "ssh down true", Status: 5, Stderr: `^roster: down: unreachable: .*\nroster: next: `},
		{Args: "proxy web", Stdout: `^SSH-2.0-`},
		{Args: "proxy *", Status: 2, Stderr: `matches 2 hosts`},
		{Args: "proxy down", Status: 5, Stderr: `^roster: down: unreachable: `},
	})
}

func TestHostkeys(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("web")
	w.StartWith("down", sandbox.Refuse)
	newRoster(w).Run(t, []clitest.Step{
		{Args: "hostkeys --accept web", Stdout: `\nweb +pinned +SHA256:`},
		{Args: "hostkeys --accept *", Status: 5, Stdout: `\ndown +error .*\nweb +unchanged +SHA256:`},
		{Args: "hostkeys --forget web", Stderr: `^roster: forgot the pinned keys of 1 host\n$`},
		{Args: "hostkeys --accept web", Stdout: `\nweb +pinned `},
	})
}
