package roster_test

import (
	"slices"
	"testing"

	"github.com/cloudroster/roster/roster"
)

var deciderConfig = roster.Config{Groups: []roster.Group{group("debian", "G@os:Debian"), group("linux", "G@kernel:*")}}

// newDecider returns a Decider with the host fact "os".
func newDecider(t *testing.T, targets ...string) *roster.Decider {
	t.Helper()
	var settings []roster.Setting[string]
	for _, target := range targets {
		settings = append(settings, *setting(target))
	}
	decider, err := deciderConfig.NewDecider(settings, []string{"os"})
	if err != nil {
		t.Fatal(err)
	}
	return decider
}

func TestDecide(t *testing.T) {
	decider := newDecider(t, "os=Debian", "web", "db and @debian", "not @debian", "web or os=Ubuntu")
	web := &roster.Host{Name: "web", BareName: "web"}
	withGrain := &roster.Host{Name: "db", BareName: "db", Salt: parseYAML(t, "minion_opts: {grains: {os: Debian}}")}
	debian := map[string][]string{"os": {"Debian"}}
	for _, c := range []struct {
		name                 string
		host                 *roster.Host
		read                 map[string][]string
		unknown              []string
		selecting, undecided []int
	}{
		{name: "before a login", host: web, selecting: []int{1, 4}, undecided: []int{0, 3}},
		{name: "on Debian", host: web, read: debian, selecting: []int{0, 1, 4}},
		{name: "without the fact", host: web, read: map[string][]string{}, selecting: []int{1, 3, 4}},
		{
			name:      "with the fact unknown",
			host:      web,
			read:      debian,
			unknown:   []string{"os"},
			selecting: []int{1, 4},
			undecided: []int{0, 3},
		},
		{name: "with a Salt grain", host: withGrain, selecting: []int{2}, undecided: []int{0, 4}},
	} {
		selecting, undecided := decider.Decide(c.host, c.read, c.unknown...)
		if !slices.Equal(selecting, c.selecting) || !slices.Equal(undecided, c.undecided) {
			t.Errorf("%s: got %v and %v, want %v and %v", c.name, selecting, undecided, c.selecting, c.undecided)
		}
	}
}

func TestDeciderCheckExclusions(t *testing.T) {
	web := &roster.Host{Name: "web", BareName: "web"}
	read := map[string][]string{"os": {"Ubuntu"}}
	isReal := func(_, value string) bool { return value == "Kubuntu" }
	for target, want := range map[string]string{
		"not G@os:Ubunut":        "did you mean G@os:Ubuntu?",
		"os!=Ubunut":             "did you mean os=Ubuntu?",
		"not? G@os:Ubunut":       "",
		"db and not G@os:Ubunut": "", // does not select the host anyway
		"not G@os:Debian":        "",
		"not G@os:Kubuntu":       "",
	} {
		checkError(t, target, newDecider(t, target).CheckExclusions(web, read, isReal), want)
	}
}

func TestDeciderCheckGrains(t *testing.T) {
	defined := layers(&roster.Layer{Salt: parseYAML(t, "minion_opts: {grains: {roles: [web]}}")})
	for target, want := range map[string]string{
		"G@os:Debian or G@tags:Env:prod or G@zone:a": "",
		"G@roles:db": "",
		"G@role:db":  "the grain role is not defined",
		"@linux":     "the grain kernel is not defined",
	} {
		checkError(t, target, newDecider(t, target).CheckGrains(defined), want)
	}
}
