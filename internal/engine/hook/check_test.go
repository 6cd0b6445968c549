package hook

import "testing"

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
