package connect

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// An endpoint collects the settings of a host or a gateway, from which [Connector.buildTarget] makes a login target.
type endpoint struct {
	target   login.Target
	identity login.Identity
	route    roster.Route
	// routeIsSet is true if roster's config sets the route, in which case ~/.ssh/config does not override it.
	routeIsSet bool
	// useSSHConfig is true if ~/.ssh/config supplies the settings that are still unset.
	useSSHConfig bool

	// options holds the ssh options that are set: first the host's own, and then those of ~/.ssh/config.
	options sshOptions
	// alias is the address as it was given, before HostName replaced it.
	alias string
}

// knownHostsFiles returns the files that the options add to the standard ones.
func (e *endpoint) knownHostsFiles() (files []string) {
	for _, file := range slices.Concat(e.options.words("userknownhostsfile"), e.options.words("globalknownhostsfile")) {
		if file == "none" || file == os.DevNull {
			continue
		}
		if path := e.expandPath(file); !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}

// agentSocket returns the path of the agent that a value of IdentityAgent or ForwardAgent names, or "" for none.
// The value may be a path, "none", "SSH_AUTH_SOCK" or "$VARIABLE".
func (e *endpoint) agentSocket(value string) string {
	switch name, isVariable := strings.CutPrefix(value, "$"); {
	case strings.EqualFold(value, "none"):
		return ""
	case value == "SSH_AUTH_SOCK":
		return os.Getenv(value)
	case isVariable && !strings.HasPrefix(name, "{"):
		return os.Getenv(name)
	}
	return e.expandPath(value)
}

// forwardedAgent returns the socket of the agent that the host may use, or "".
func (e *endpoint) forwardedAgent() string {
	value := e.options.first("forwardagent")
	switch {
	case value == "", isNo(value):
		return ""
	case isYes(value):
		return e.agentSocket(cmp.Or(e.options.first("identityagent"), "SSH_AUTH_SOCK"))
	}
	return e.agentSocket(value)
}
