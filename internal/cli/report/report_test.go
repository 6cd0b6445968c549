package report

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A hostRun is what one host printed, and how it ended.
type hostRun struct {
	name, stdout, stderr string
	err                  error
}

var seconds = regexp.MustCompile(`in \d+\.\ds`)

func report(t *testing.T, o Options, runs ...hostRun) (stdout, stderr string) {
	var out, errOut strings.Builder
	o.Stdout = &out
	o.Stderr = &errOut
	o.MaxOutput = cmp.Or(o.MaxOutput, 100)
	var hosts []*roster.Host
	for _, run := range runs {
		hosts = append(hosts, &roster.Host{Name: run.name})
	}
	r := New(hosts, o)
	r.Watch().Recorded("k3")
	for i, run := range runs {
		output, err := r.Output(i)
		for _, b := range []byte(run.stdout) { // a byte at a time, as a network may deliver it
			_, _ = output.Stdout.Write([]byte{b})
		}
		_, _ = io.WriteString(output.Stderr, run.stderr)
		result := fleet.Result{Result: sshrun.ResultOf(run.err), Host: hosts[i], Index: i}
		if err := errors.Join(err, output.Close(result)); err != nil {
			t.Fatal(err)
		}
		r.Add(result)
	}
	r.Close()
	return out.String(), seconds.ReplaceAllString(errOut.String(), "in 0s")
}

func TestModes(t *testing.T) {
	runs := []hostRun{
		{name: "a-1", stdout: "é\r\nx\n"},
		{name: "a-2", stdout: "é\r\nx\n"},
		{name: "b", stdout: "é\r\n\x1b[2J", stderr: "no\n", err: &sshrun.ExitError{Code: 3}},
	}
	for mode, want := range map[Mode]string{
		Live:     "a-1: é\na-1: x\na-2: é\na-2: x\nb: é\nb: \\x1b[2J\n",
		Statuses: "a-1: é\na-1: x\na-1: ok\na-2: é\na-2: x\na-2: ok\nb: é\nb: \\x1b[2J\nb: failed (exit 3)\n",
		Fold:     "== a-{1,2} [2 hosts, ok]\né\nx\n\n== b [1 host, failed (exit 3)]\né\n\\x1b[2J\nstderr: no\n",
		Diff: "== a-{1,2} [2 hosts, ok]\né\nx\n\n== b [1 host, failed (exit 3)]\n" +
			"@@ -1,2 +1,3 @@\n é\n-x\n+\\x1b[2J\n+stderr: no\n",
		Silent: "",
	} {
		if got, _ := report(t, Options{Mode: mode}, runs...); got != want {
			t.Errorf("mode %d: got %q, want %q", mode, got, want)
		}
	}
}

func TestJSONAndFilesHoldTheExactBytes(t *testing.T) {
	dir := t.TempDir()
	run := hostRun{name: "a", stdout: "\xff\r\n", stderr: "12345"}
	got, _ := report(t, Options{Mode: JSON, OutDir: dir, MaxOutput: 4}, run)
	const want = `{"name":"a","status":"ok","exit":0,"stdout_base64":"/w0K","stderr":"1234","truncated":true,"seconds":0}`
	if got != want+"\n" {
		t.Errorf("got %s", got)
	}
	for name, want := range map[string]string{"a.stdout": "\xff\r\n", "a.stderr": "12345", "a.status": "ok\n"} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOutputThatDiffersPastTheLimitIsNotFoldedTogether(t *testing.T) {
	got, _ := report(t, Options{Mode: Fold, MaxOutput: 2},
		hostRun{name: "a", stdout: "xx1"},
		hostRun{name: "b", stdout: "xx2"},
		hostRun{name: "c", stdout: "xx1"},
	)
	if want := "== a,c [2 hosts, ok, truncated]\nxx\n\n== b [1 host, ok, truncated]\nxx\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheSummaryGroupsHostsByCause(t *testing.T) {
	unresolved := func(address string) error {
		cause := errors.New(address + ": no such host")
		return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonDNS, Err: cause}
	}
	_, got := report(t, Options{Retry: true},
		hostRun{name: "a", err: unresolved("h:1")},
		hostRun{name: "b", err: unresolved("i:2")},
		hostRun{name: "c", err: errors.New("full")},
		hostRun{name: "d"},
	)
	want := `
failed: c
  full

unreachable (dns), 2 hosts: a,b
  a: h:1: no such host
  Next: check the host's name, and this machine's resolver.

4 hosts in 0s (run k3): 1 ok, 1 failed, 2 unreachable
To retry the hosts that are not ok, use the target @failed.
`
	if got != want {
		t.Errorf("got %s", got)
	}
	if _, got := report(t, Options{Quiet: true}, hostRun{name: "a"}); got != "" {
		t.Errorf("a quiet success printed %q", got)
	}
}

func TestAStoredReasonStaysText(t *testing.T) {
	if got := label(sshrun.Result{Status: sshrun.Unreachable, Reason: "\x1b]52;c;x\a"}); strings.ContainsAny(got, "\x1b\a") {
		t.Errorf("got %q", got)
	}
}
