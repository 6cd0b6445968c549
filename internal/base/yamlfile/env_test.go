package yamlfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudroster/roster/internal/base/tree"
)

func loadWithEnv(t *testing.T, env *Env, content string) (*tree.Node, error) {
	t.Setenv("TEST_TOKEN", "hunter2")
	t.Setenv("TEST_EMPTY", "")
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadTagged(path, Tags{"!env": env.Resolve})
}

func TestAValueFromTheEnvironmentIsMarkedAndHidden(t *testing.T) {
	var env Env
	root, err := loadWithEnv(t, &env, "tokens: [plain, !env TEST_TOKEN]")
	if err != nil {
		t.Fatal(err)
	}
	if list := root.Get("tokens"); list.String() != `["plain","hunter2"]` || list.Origin.Env != "TEST_TOKEN" {
		t.Errorf("got %s from the variable %q", list, list.Origin.Env)
	}
	if got := env.Hide(errors.New(`token cannot be "hunter2"`)); got.Error() != "token cannot be $TEST_TOKEN" {
		t.Errorf("got %v", got)
	}
	if got := env.Hide(nil); got != nil {
		t.Errorf("Hide(nil) = %v", got)
	}
}

func TestMistakesWithEnv(t *testing.T) {
	for content, want := range map[string]string{
		"a: !env TEST_UNSET":   "file.yaml:1: the environment variable TEST_UNSET is not set",
		"a: !env TEST_EMPTY":   "the environment variable TEST_EMPTY is empty",
		"a: !env $TEST_TOKEN":  "with no $",
		"a: !env [TEST_TOKEN]": "!env takes a single value",
		"!env TEST_TOKEN: a":   "not for a key",
	} {
		if _, err := loadWithEnv(t, new(Env), content); !errorContains(err, want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
