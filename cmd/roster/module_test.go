package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/testkit"

	"github.com/rogpeppe/go-internal/testscript"
)

// goEnvironment is that of the tests themselves, since a script's own HOME has no module or build cache.
var goEnvironment = os.Environ()

// build FILE PROGRAM builds a Go file as a module of its own, which can import only roster's public packages.
func cmdBuild(ts *testscript.TestScript, _ bool, args []string) {
	testkit.Slow(worldOf(ts))
	const module = "github.com/cloudroster/roster"
	dir := ts.MkAbs("module-" + args[1])
	repo := ts.Getenv("REPO")
	// roster's own requirements are copied, so that nothing needs to be fetched.
	requirements := strings.TrimPrefix(ts.ReadFile(repo+"/go.mod"), "module "+module)
	ts.Check(os.Mkdir(dir, 0o700))
	for name, content := range map[string]string{
		"go.mod": fmt.Sprintf("module example.com/outside\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n",
			requirements, module, repo),
		"go.sum":  ts.ReadFile(repo + "/go.sum"),
		"main.go": ts.ReadFile(args[0]),
	} {
		ts.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	build := exec.Command("go", "build", "-o", ts.MkAbs(args[1]))
	build.Dir = dir
	build.Env = slices.Concat(goEnvironment, []string{"GOPROXY=off", "GOWORK=off"})
	if said, err := build.CombinedOutput(); err != nil {
		ts.Fatalf("%v: %s", err, said)
	}
}
