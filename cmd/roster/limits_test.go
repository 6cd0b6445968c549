package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit"
)

// repeated returns as many units as fit in size, between two ends. Each %d in the unit becomes its number.
func repeated(size int, start, unit, end string) string {
	var text strings.Builder
	text.WriteString(start)
	for i := 0; text.Len()+len(unit)+len(end)+20 < size; i++ {
		if strings.Contains(unit, "%d") {
			fmt.Fprintf(&text, unit, i)
		} else {
			text.WriteString(unit)
		}
	}
	return text.String() + end
}

func TestFilesAtAndPastTheLimits(t *testing.T) {
	testkit.Slow(t)
	build, _ := debug.ReadBuildInfo()
	if slices.ContainsFunc(build.Settings, func(s debug.BuildSetting) bool { return s.Key == "-race" }) {
		t.Skip("with the race detector, these files need too much memory")
	}
	const small, large, vars = 8 << 20, 128 << 20, "hosts: {a: {host: 192.0.2.1}}\ndefaults: {vars: {list: ["
	const config, rosterFile, tooManyValues = "-c file ls a", "--roster-file file ls a", "limit of 1,500,000 keys and values"
	hostWith := func(values int) string {
		return "h%d: {host: a, minion_opts: {l: [" + strings.Repeat("a,", values) + "a]}}"
	}
	longList := hostWith(1000) + "\n"
	for _, c := range []struct {
		name, args       string
		size             int
		start, unit, end string
		refusal          string
	}{
		{"a dense list", config, small, vars, "a,", "a]}}", tooManyValues},
		{"denser still", config, small, vars, "[[[]]],", "a]}}", tooManyValues},
		{"as many values as may be", config, 2 * 1_499_000, vars, "a,", "a]}}", ""},
		{"as many anchors", config, 5 * 1_499_000, vars, "&a a,", "a]}}", ""},
		{"one long text", config, small, vars + "'", "a,[:", "']}}", ""},
		{"many includes", "-c top ls a", 2 * 1_400_000, vars, "a,", "a]}}", "limit of 32 MiB"},
		{"an imported file", "import file", small, "plugin: aws_ec2\nregions: [", "a,", "a]", tooManyValues},
		{"a roster of short lines", rosterFile, large, "", "h%d: a\n", "", "limit of 250,000 hosts"},
		{"a roster of long lists", rosterFile, large, "", longList, "", tooManyValues},
		{"long lists and then a dense one", rosterFile, large, repeated(5<<20, "", longList, "last: ["), "a,", "a]",
			tooManyValues},
		{"a roster that is read again for its last line", rosterFile, large, "",
			hostWith(40) + " #" + strings.Repeat("a", 2500) + "\n", "h0: again", tooManyValues},
		{"a mistake among empty lines", rosterFile, large, "a: b: c", "\n\n\n\n\n\n\n\n", "", "not valid YAML"},
		{"one host in JSON", rosterFile, large, `{"version": 1, "hosts": [{"vars": {"l": [`, "1,", "1]}}]}",
			"limit of 500,000 values"},
		{"a roster in JSON", rosterFile, large, `{"version": 1, "hosts": [`, `{"name":"h%d","address":"a"},`, "{}]}",
			"limit of 250,000 hosts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			content := []byte(repeated(c.size, c.start, c.unit, c.end))
			must(t, os.WriteFile(filepath.Join(dir, "file"), content, 0o600))
			top := "include:"
			for i := range 20 {
				must(t, os.Link(filepath.Join(dir, "file"), filepath.Join(dir, fmt.Sprint("copy", i))))
				top += fmt.Sprint("\n- copy", i)
			}
			must(t, os.WriteFile(filepath.Join(dir, "top"), []byte(top), 0o600))
			cmd := exec.Command("roster", strings.Fields(c.args)...)
			cmd.Dir = dir
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true",
				"GCE_METADATA_HOST=127.0.0.1:9"}
			said, err := cmd.CombinedOutput()
			if (err == nil) != (c.refusal == "") || !strings.Contains(string(said), c.refusal) {
				t.Errorf("got %v: %.300s", err, said)
			}
		})
	}
}
