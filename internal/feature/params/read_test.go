package params

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

var ownFacts = []factCommand{{name: "roles", list: true}, {name: "version"}}

// printed is what a host prints whose last answers are these. The answers before them are empty.
func printed(answers ...string) string {
	return strings.Repeat("MARK\n", len(systemCommands)+len(ownFacts)-len(answers)+1) + strings.Join(answers, "MARK\n") + "MARK\n"
}

func TestFactsOfAHost(t *testing.T) {
	for output, want := range map[string]string{
		printed("web.example.com\n", "a b\r\n\r\n c\r\n", "1.2\n"): `["web.example.com"] ["example.com"] ["a b" "c"] true ["1.2"]`,
		printed("web\n", "\n", "\n"):                               `["web"] [] [] true []`,
		printed("", "", ""):                                        `[] [] [] false []`,
	} {
		read, _, err := parseFacts(output, "MARK", ownFacts)
		if got := fmt.Sprintf("%q %q %q %t %q", read["fqdn"], read["domain"], read["roles"], read["roles"] != nil, read["version"]); got != want {
			t.Errorf("%q: got %s, %v", output, got, err)
		}
	}
	if _, _, err := parseFacts(strings.TrimSuffix(printed("", "a\n", "1\n"), "MARK\n"), "MARK", ownFacts); err == nil {
		t.Error("an answer that was cut short is taken for whole")
	}
}

// FuzzFacts checks that whatever a host prints, each fact that is not a list has just one value.
func FuzzFacts(f *testing.F) {
	f.Add("NAME=\"Ubuntu\"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID='22.04'\n", "a.b\n", "x\ny\n")
	f.Fuzz(func(t *testing.T, release, fqdn, own string) {
		read, _, _ := parseFacts(printed(release, "", "", "", "", fqdn, own, own), "MARK", ownFacts)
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
		output, err := exec.Command("sh", "-c", factCommand{command: test.command}.words()).Output()
		if string(output) != test.output || (err != nil) != test.fails {
			t.Errorf("%s: got %q and the error %v", test.command, output, err)
		}
	}
}
