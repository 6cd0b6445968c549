package hook

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/roster"
)

const hostPrefix = "ROSTER_HOST_"

var invalidNameChar = regexp.MustCompile(`[^A-Z0-9_]`)

// Environment returns the environment for a hook: this process's environment, plus the host's [Variables].
// Facts reach a hook only as variables. They are never substituted into its command.
func Environment(h *roster.Host, runID string) []string {
	env := slices.DeleteFunc(os.Environ(), isHostVariable)
	return append(env, Variables(h, runID)...)
}

// isHostVariable reports whether an environment entry holds a host's fact. Inherited entries of this kind are removed,
// because a hook for a host with no public IP would otherwise see the ROSTER_HOST_PUBLIC_IP of some other host.
func isHostVariable(entry string) bool {
	isOption := strings.HasPrefix(entry, hostPrefix+"KEYS=") // ROSTER_HOST_KEYS sets --host-keys
	return strings.HasPrefix(entry, hostPrefix) && !isOption
}

// Variables returns a host's facts and the run's id, as KEY=value strings.
func Variables(h *roster.Host, runID string) (env []string) {
	added := map[string]bool{}
	add := func(fact, value string) {
		name := hostPrefix + invalidNameChar.ReplaceAllString(strings.ToUpper(fact), "_")
		if !added[name] && value != "" && !strings.Contains(value, "\x00") {
			added[name] = true
			env = append(env, name+"="+value)
		}
	}
	add("name", h.Name)
	add("address", h.Address)
	add("port", strconv.Itoa(netname.Port(h.Port)))
	add("user", h.User())
	for _, fact := range roster.FactNames() {
		add(fact, strings.Join(h.Fact(fact), ","))
	}
	for _, key := range slices.Sorted(maps.Keys(h.Tags())) {
		add("tag_"+key, h.Tags()[key])
	}
	return append(env, "ROSTER_RUN="+runID)
}
