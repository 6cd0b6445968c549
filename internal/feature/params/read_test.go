package params

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

var testFacts = []factCommand{{name: "roles", list: true}, {name: "version"}}

// scriptOutput returns the output of a facts script whose last commands print these sections. The earlier commands fail.
func scriptOutput(sections ...string) string {
	failed := len(systemCommands) + len(testFacts) - len(sections)
	return strings.Repeat("MARK\n", failed+1) + strings.Join(sections, "MARK\n") + "MARK\n"
}

func TestParseFacts(t *testing.T) {
	for _, c := range []struct{ output, want string }{
		{
			output: scriptOutput("web.example.com\n", "a b\r\n\r\n c\r\n", "1.2\n"),
			want:   `["web.example.com"] ["example.com"] ["a b" "c"] true ["1.2"]`,
		},
		{output: scriptOutput("web\n", "\n", "\n"), want: `["web"] [] [] true []`},
		{output: scriptOutput("", "", ""), want: `[] [] [] false []`},
	} {
		read, _, err := parseFacts(c.output, "MARK", testFacts)
		roles := read["roles"]
		got := fmt.Sprintf("%q %q %q %t %q", read["fqdn"], read["domain"], roles, roles != nil, read["version"])
		if got != c.want {
			t.Errorf("%q: got %s, %v", c.output, got, err)
		}
	}
	truncated := strings.TrimSuffix(scriptOutput("", "a\n", "1\n"), "MARK\n")
	if _, _, err := parseFacts(truncated, "MARK", testFacts); err == nil {
		t.Error("truncated output was accepted")
	}
}

// FuzzFacts checks that whatever a host prints, each fact that is not a list has just one value.
func FuzzFacts(f *testing.F) {
	f.Add("NAME=\"Ubuntu\"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID='22.04'\n", "a.b\n", "x\ny\n")
	f.Fuzz(func(t *testing.T, release, fqdn, custom string) {
		read, _, _ := parseFacts(scriptOutput(release, "", "", "", "", fqdn, custom, custom), "MARK", testFacts)
		for name, values := range read {
			if name != "roles" && (len(values) != 1 || values[0] == "") {
				t.Errorf("%s is %q", name, values)
			}
		}
	})
}

func TestFactCommandFailure(t *testing.T) {
	for _, test := range []struct {
		command, output string
		fails           bool
	}{
		{command: "echo a b | cut -d' ' -f2", output: "b\n"},
		{command: "{ echo warning >&2; echo a; } | cat", output: "a\n"},
		{command: "true | cat"},
		{command: "no-such-program | cat || true"},
		{command: "no-such-program | cat", fails: true},
		{command: "echo a | false", fails: true},
		{command: "exit 2", fails: true},
	} {
		output, err := exec.Command("sh", "-c", factCommand{command: test.command}.shellWords()).Output()
		if string(output) != test.output || (err != nil) != test.fails {
			t.Errorf("%s: got %q and the error %v", test.command, output, err)
		}
	}
}
