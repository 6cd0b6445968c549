package main

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli"
)

// released returns the files of every release that match a pattern.
func released(t *testing.T, pattern string) []string {
	files, _ := filepath.Glob("../../testdata/released/*/" + pattern)
	if len(files) == 0 {
		t.Fatalf("no release has %s", pattern)
	}
	return files
}

// TestReleasedConfigKeysAndJSONFields runs the transcripts that were frozen with each release.
func TestReleasedConfigKeysAndJSONFields(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Files: released(t, "*.txtar"), Setup: setUp, Cmds: commands})
}

var (
	oldBinary = flag.String("old", "", "the `binary` of a release, for TestUpgrade")
	oldCommit = flag.String("release", "", "the `commit` of that release, as its folder in testdata/released is named")
)

func TestUpgrade(t *testing.T) {
	if *oldBinary == "" {
		t.Skip("make upgrade runs this, since it needs the history to build each release")
	}
	shared, _ := filepath.Glob("../../testdata/upgrade/*.txtar")
	own, _ := filepath.Glob("../../testdata/upgrade/" + *oldCommit + "/*.txtar")
	testscript.Run(t, testscript.Params{Files: append(shared, own...), Cmds: commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("OLD", *oldBinary)
			return setUp(env)
		}})
}

func TestReleasedCommandsAndFlags(t *testing.T) {
	root := cli.Command()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	for _, file := range released(t, "commands.txt") {
		content, err := os.ReadFile(file)
		must(t, err)
		var global []string
		for line := range strings.Lines(string(content)) {
			path, flags, _ := strings.Cut(line, ":")
			switch {
			case strings.HasPrefix(line, "#"):
			case path == "*":
				global = strings.Fields(flags)
			default:
				checkCommand(t, root, path, append(strings.Fields(flags), global...))
			}
		}
	}
}

func checkCommand(t *testing.T, root *cobra.Command, path string, flags []string) {
	cmd, rest, err := root.Find(strings.Fields(path)[1:])
	if err != nil || len(rest) > 0 {
		t.Errorf("%s is gone", path)
		return
	}
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	for _, spelling := range flags {
		name, takesValue := strings.CutSuffix(strings.TrimLeft(spelling, "-"), "=")
		found := cmd.Flag(name)
		if len(name) == 1 {
			found = cmd.Flags().ShorthandLookup(name)
		}
		if found == nil || takesValue != (found.NoOptDefVal == "") {
			t.Errorf("%s no longer takes %s", path, spelling)
		}
	}
}

// fields PATH:TYPE... checks that the JSON values on stdout have, between them, each of the fields.
// A path joins keys with dots and passes through lists. A type is string, number, bool, list or object.
func cmdFields(ts *testscript.TestScript, _ bool, args []string) {
	found := map[string]bool{}
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	for {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			break
		}
		ts.Check(err)
		collectFields(found, "", value)
	}
	for _, field := range args {
		if !found[field] {
			ts.Fatalf("the JSON has no %s", field)
		}
	}
}

func collectFields(found map[string]bool, path string, value any) {
	switch v := value.(type) {
	case string:
		found[path+":string"] = true
	case float64:
		found[path+":number"] = true
	case bool:
		found[path+":bool"] = true
	case []any:
		found[path+":list"] = true
		for _, item := range v {
			collectFields(found, path, item)
		}
	case map[string]any:
		found[path+":object"] = true
		for key, item := range v {
			collectFields(found, strings.TrimPrefix(path+"."+key, "."), item)
		}
	}
}
