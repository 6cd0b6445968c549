package tasks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

// assignWeb opens the library, and assigns tasks to the host "web" without logging in.
func assignWeb(t *testing.T, w *fleettest.World) (*Library, Assignment) {
	library, err := Open(w.Config())
	w.Check(err)
	a, err := library.Assign(t.Context(), w.Select(w.Open(), "web")[0])
	w.Check(err)
	return library, a
}

func TestAssignFollowsTheTopFileAndTheClassifier(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web", Tags: map[string]string{"Role": "app"}})
	w.Write("top.yaml", `
base:
  '*': [a]
  db: [no]
  'w.b': [match: pcre, b]
  tag.Role=app: [c, a]
other:
  id1: [d]`)
	for mode, want := range map[string]string{
		"extend": "[base/a base/b base/c other/d base/web]",
		"first":  "[base/web base/a base/b base/c other/d]",
		"only":   "[base/web]",
	} {
		w.Write("config.d/tops.yaml", fmt.Sprintf(`tops: {mode: %s, command: 'printf "classes: [%%s]"'}`, mode))
		if _, got := assignWeb(t, w); fmt.Sprint(got.Tasks) != want {
			t.Errorf("%s: got %v", mode, got.Tasks)
		}
	}
}

// matchResult says whether the top file's only entry, which has one task, matched the host.
func matchResult(a Assignment) string {
	switch {
	case len(a.Tasks) == 0 && len(a.Undecided) == 0:
		return "no"
	case len(a.Tasks) == 1 && len(a.Undecided) == 0:
		return "yes"
	case len(a.Tasks) == 0 && len(a.Undecided) == 1:
		return "maybe"
	}
	return "inconsistent"
}

func TestAnEntryIsUndecidedOnlyIfTheHostsFactsMatter(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web"})
	w.Write("config.d/more.yaml", `
facts: {roles: {command: 'true', list: true}}
groups: {apt: 'G@os_family:Debian', front: 'web and @apt'}`)
	read := map[string][]string{
		"os":        {"Ubuntu"},
		"os_family": {"Debian"},
		"domain":    {"example.com"},
		"roles":     {"a", "b"},
	}
	// Each value says whether the entry matches before the host's facts are read, and after.
	for entry, want := range map[string]string{
		"'G@os:Ubuntu': [t]":                        "maybe yes",
		"'G@os:ubuntu': [t]":                        "maybe yes",
		"'not G@os:Windows': [t]":                   "maybe yes",
		"'os_family=RedHat': [t]":                   "maybe no",
		"'os_family!=RedHat': [t]":                  "maybe yes",
		"'domain=*.com and roles=b': [t]":           "maybe yes",
		"'G@roles:c': [t]":                          "maybe no",
		"'G@fqdn:*': [t]":                           "maybe no",
		"'web or os=Arch': [t]":                     "yes yes",
		"'db and os=Ubuntu': [t]":                   "no no",
		"'not (web or os=Arch)': [t]":               "no no",
		"'os:Ubuntu': [match: grain, t]":            "maybe yes",
		"'os:(Arch|Ubu.*)': [match: grain_pcre, t]": "maybe yes",
		"'w* and P@os:Deb.*': [match: compound, t]": "maybe no",
		"'front': [match: nodegroup, t]":            "maybe yes",
		"'not @apt': [t]":                           "maybe no",
		"'db,web': [match: list, t]":                "yes yes",
		"'127.0.0.0/8': [match: ipcidr, t]":         "yes yes",
		"'w*': [match: glob, t]":                    "yes yes",
	} {
		w.Write("top.yaml", "base: {"+entry+"}")
		library, before := assignWeb(t, w)
		facts := before.Facts
		facts.Read = read
		if got := matchResult(before) + " " + matchResult(library.assign(facts)); got != want {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
	if logged := w.Logged(); logged != "" {
		t.Errorf("got the warning %s", logged)
	}
}

func TestAGrainThatIsNotDefinedIsAnError(t *testing.T) {
	w := fleettest.New(t)
	w.Write("config.d/more.yaml", "hosts: {web: {salt: {minion_opts: {grains: {tier: a}}}}}")
	w.Write("top.yaml", "base:\n  'G@tier:a': [a]\n  'not G@kernel:Linux': [b]")
	_, err := Open(w.Config())
	if !errorMatches(err, "top.yaml:3: the grain kernel is not defined") {
		t.Errorf("got %v", err)
	}
}

func TestMatchWithoutAPlainSpaceIsNotReadAsATask(t *testing.T) {
	w := fleettest.New(t)
	for _, item := range []string{"match:grain", "match:\u00a0grain"} {
		w.Write("top.yaml", "base:\n  web:\n    - "+item)
		if _, err := Open(w.Config()); !errorMatches(err, "top.yaml:3: match: needs a plain space") {
			t.Errorf("%q: got %v", item, err)
		}
	}
}

func TestSelectTasks(t *testing.T) {
	assigned := []Ref{{Env: "gui", Name: "app"}, {Env: "base", Name: "users"}}
	for names, want := range map[string]string{
		"":                  "[gui/app base/users]",
		"app":               "[gui/app]",
		"base/app":          "[base/app]",
		"other":             "[base/other]",
		"users app gui/app": "[base/users gui/app]",
	} {
		if got := fmt.Sprint(selectTasks(assigned, strings.Fields(names))); got != want {
			t.Errorf("%q: got %s, want %s", names, got, want)
		}
	}
}
