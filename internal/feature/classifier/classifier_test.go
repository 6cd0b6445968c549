package classifier

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

const script = `#!/bin/sh
case $1 in
list) echo '{environment: gui, classes: [a, b], parameters: {k: 1}}' ;;
map) printf 'environment:\nclasses: {a: {}, b: null}' ;;
unknown) echo '{}' ;;
failing) echo 'classes: [a]'; echo no such node >&2; exit 3 ;;
text) echo hello ;;
esac`

func TestClassifyAll(t *testing.T) {
	dir := t.TempDir()
	tops, err := yamlfile.Parse(filepath.Join(dir, "config.yaml"), []byte("command: ./classify"), yamlfile.MaxSize)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "classify"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	classifier, err := New(tops)
	if err != nil {
		t.Fatal(err)
	}
	cases := []struct{ name, want string }{
		{"list", `gui [a b] {"k":1}`},
		{"map", " [a b] null"},
		{"unknown", " [] null"},
		{"failing", "exit status 3: no such node"},
		{"silent", "it printed nothing"},
		{"text", "the classifier failed"},
	}
	var hosts []*roster.Host
	for _, c := range cases {
		hosts = append(hosts, &roster.Host{Name: c.name, BareName: c.name})
	}
	answers, err := classifier.ClassifyAll(t.Context(), hosts)
	if !errors.As(err, new(Error)) {
		t.Fatalf("got %v", err)
	}
	failures := strings.Split(err.Error(), "\n")
	for i, c := range cases {
		if a := answers[i]; a != nil {
			if got := fmt.Sprintf("%s %v %s", a.Env, a.Classes, a.Parameters); got != c.want {
				t.Errorf("%s: got %s", c.name, got)
			}
			continue
		}
		if !strings.HasPrefix(failures[0], c.name+": ") || !strings.Contains(failures[0], c.want) {
			t.Errorf("%s: got %s", c.name, failures[0])
		}
		failures = failures[1:]
	}
}

func newFrom(t *testing.T, section string) (Classifier, error) {
	tops, err := yamlfile.Parse(filepath.Join(t.TempDir(), "config.yaml"), []byte(section), yamlfile.MaxSize)
	if err != nil {
		t.Fatal(err)
	}
	return New(tops)
}

func TestInvalidSettingsAreRefused(t *testing.T) {
	for section, want := range map[string]string{
		"mode: only":               "there is no tops.command",
		`command: "classify 'web"`: "every quote closed",
		"command: ./missing":       "no such file",
	} {
		classifier, err := newFrom(t, section)
		if err == nil {
			err = classifier.Check()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", section, err, want)
		}
	}
}

func TestAClassifierDoesNotRunInsideItself(t *testing.T) {
	classifier, err := newFrom(t, "command: echo")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(recursionGuardEnv, classifier.Origin.String())
	_, err = classifier.Classify(t.Context(), &roster.Host{Name: "web", BareName: "web"})
	if err == nil || !strings.Contains(err.Error(), "would never end") {
		t.Errorf("got %v", err)
	}
}
