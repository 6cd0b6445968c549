package hook

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/roster"
)

const prefix = "ROSTER_HOST_"

var notInName = regexp.MustCompile(`[^A-Z0-9_]`)

// Environment returns this process's, with a host's facts added.
// Facts reach a hook only this way, and never as text in its command.
func Environment(h *roster.Host, runID string) []string {
	// The facts of some other host must not stand in for those that this one lacks.
	// ROSTER_HOST_KEYS is an option, not a fact.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, prefix) && !strings.HasPrefix(entry, prefix+"KEYS=")
	})
	return append(env, Variables(h, runID)...)
}

// Variables returns a host's facts and the run's id, as KEY=value strings.
func Variables(h *roster.Host, runID string) (env []string) {
	set := map[string]bool{}
	add := func(fact, value string) {
		name := prefix + notInName.ReplaceAllString(strings.ToUpper(fact), "_")
		if !set[name] && value != "" && !strings.Contains(value, "\x00") {
			set[name] = true
			env = append(env, name+"="+value)
		}
	}
	add("name", h.Name)
	add("address", h.Address)
	add("port", strconv.Itoa(cmp.Or(h.Port, 22)))
	add("user", h.User())
	for _, fact := range roster.FactNames() {
		add(fact, strings.Join(h.Fact(fact), ","))
	}
	if in := h.Instance; in != nil {
		for _, key := range slices.Sorted(maps.Keys(in.Tags)) {
			add("tag_"+key, in.Tags[key])
		}
	}
	return append(env, "ROSTER_RUN="+runID)
}
