package hook

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestFile(t *testing.T) {
	for command, want := range map[string]string{
		"./drain web":            "./drain",
		"/usr/bin/drain":         "/usr/bin/drain",
		"bash hooks/drain.sh -v": "hooks/drain.sh",
		"python3.12 drain.py":    "drain.py",
		"sh -c ./drain":          "",
		"curl -f lb/drain":       "",
		"$HOME/drain":            "",
	} {
		if got := File(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/drain.sh", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"sh drain.sh": "<nil>",
		"sh drian.sh": "there is no drian.sh",
		"./drain.sh":  "is not executable",
		"./drian.sh":  "there is no ./drian.sh",
		"true":        "<nil>",
	} {
		if got := fmt.Sprint(Check(command, dir)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", command, got)
		}
	}
}
