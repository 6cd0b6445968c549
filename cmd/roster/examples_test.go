package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// An example is a command in the manual that uses --demo.
type example struct {
	command string
	// input holds the lines that are typed at the prompt of "roster shell".
	input string
	// shown is the output that the manual shows. It is nil if the manual shows only the command.
	shown []string
}

var (
	codeBlock    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineDemo   = regexp.MustCompile("`(roster --demo [^`]+)`")
	shellPrompt  = regexp.MustCompile(`^.* \(\d+ hosts?\)> `)
	demoCommand  = regexp.MustCompile(`^(roster|go run \./cmd/roster) --demo `)
	changingText = regexp.MustCompile(`127\.0\.0\.1:\d+|port: \d+|in \d+\.\ds|run [0-9a-z]{8}\b|SHA256:\S+|^\S+Z `)
)

// examplesIn returns a page's examples, in their order within each kind: blocks first, and then code in sentences.
func examplesIn(page string) (examples []example) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		var current *example
		for line := range strings.SplitSeq(strings.ReplaceAll(block[2], "\\\n", ""), "\n") {
			command, hasPrompt := strings.CutPrefix(line, "$ ")
			switch isCommand := hasPrompt || block[1] == "sh"; {
			case isCommand && demoCommand.MatchString(command):
				examples = append(examples, example{command: demoCommand.ReplaceAllString(command, "roster --demo ")})
				current = &examples[len(examples)-1]
			case hasPrompt && current != nil: // it prepares for the block's next example
				examples = append(examples, example{command: command})
				current = nil
			case isCommand:
				current = nil
			case current != nil && shellPrompt.MatchString(line):
				current.input += shellPrompt.ReplaceAllString(line, "") + "\n"
			case current != nil:
				current.shown = append(current.shown, line)
			}
		}
	}
	for _, code := range inlineDemo.FindAllStringSubmatch(page, -1) {
		examples = append(examples, example{command: code[1]})
	}
	return examples
}

// comparableLines drops empty lines, the widths of columns, and whatever differs from one run to the next.
func comparableLines(lines []string) (kept []string) {
	for _, line := range lines {
		if words := strings.Fields(changingText.ReplaceAllString(line, "X ")); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return kept
}

func TestTheManualsExamplesPrintWhatItShows(t *testing.T) {
	t.Parallel()
	cloud, err := sandbox.StartCloud()
	must(t, err)
	t.Cleanup(cloud.Close)
	total := 0
	for path, page := range manual(t) {
		examples := examplesIn(page)
		total += len(examples)
		var commands string
		for _, e := range examples {
			commands += e.command + "\n"
		}
		if strings.Count(commands, "roster --demo ") != strings.Count(page, "roster --demo ") {
			t.Errorf("%s has an example that this test cannot find", path)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, e := range examples {
				e.check(t, dir, append(isolated(dir, cloud), "PATH="+os.Getenv("PATH")))
			}
		})
	}
	if total == 0 {
		t.Error("the manual has no examples")
	}
}

// check runs an example. Hosts finish in any order, so it does not compare the order of lines.
func (e example) check(t *testing.T, dir string, env []string) {
	cmd := exec.Command("sh", "-c", strings.ReplaceAll(e.command, "/tmp/", dir+"/"))
	cmd.Dir = dir
	cmd.Env = env
	if e.input != "" {
		cmd.Stdin = strings.NewReader(e.input)
	}
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil && e.shown == nil {
		t.Errorf("%s: %v\n%s", e.command, err, &stderr)
	}
	shown := comparableLines(e.shown)
	printed := comparableLines(strings.Split(stdout.String()+stderr.String(), "\n"))
	for _, line := range shown {
		if line != "..." && !slices.Contains(printed, line) {
			t.Errorf("%s does not print %q, but:\n%s%s", e.command, line, &stdout, &stderr)
		}
	}
	if e.shown == nil || slices.Contains(shown, "...") {
		return
	}
	for _, line := range comparableLines(strings.Split(stdout.String(), "\n")) {
		if !slices.Contains(shown, line) {
			t.Errorf("%s also prints %q", e.command, line)
		}
	}
}
