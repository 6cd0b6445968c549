package shscript

import (
	"os/exec"
	"testing"
	"testing/fstest"
)

var files = fstest.MapFS{
	"greet.sh": {Data: []byte("#!/bin/sh\n# A comment.\n\ngreet() {\n\tprintf '%s|' \"$@\"\n}\n")},
	"main.sh":  {Data: []byte("greet \"$#\" \"$@\"")},
}

func TestLoadDropsWhatTheShellDoesNotNeed(t *testing.T) {
	if got, want := Load(files, "greet.sh"), "greet() {\nprintf '%s|' \"$@\"\n}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArgumentsStayText(t *testing.T) {
	script := Load(files, "greet.sh", "main.sh")
	for line, want := range map[string]string{
		WithArgs(script):                     "0|",
		WithArgs(script, "", "a b", "$(id)"): "3||a b|$(id)|",
		Words(script) + " one 'two words'":   "2|one|two words|",
	} {
		if got, err := exec.Command("sh", "-c", line).Output(); string(got) != want {
			t.Errorf("%q: got %q and %v, want %q", line, got, err, want)
		}
	}
}
