package connect

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// An endpoint collects the settings of a host or a gateway, from which [Connector.buildTarget] makes a login target.
type endpoint struct {
	target     login.Target
	identity   login.Identity
	knownHosts []string
	// forwardAgent is the value of the ssh option ForwardAgent, or "".
	forwardAgent string
	// hostName is the value of the ssh option HostName, which replaces the address, or "".
	hostName string
	route    roster.Route
	// routeIsSet is true if roster's config sets the route, in which case ~/.ssh/config does not override it.
	routeIsSet bool
	// useSSHConfig is true if ~/.ssh/config supplies the settings that are still unset.
	useSSHConfig bool
}

// applyOptions applies the ssh options that set the address, the private keys and the host key checks.
// It returns the names of all other options.
func (e *endpoint) applyOptions(options []string) (ignored []string) {
	for _, option := range options {
		key, value, _ := sshopt.Cut(option)
		if strings.EqualFold(key, "IdentityFile") {
			e.identity.Preferred = append(e.identity.Preferred, e.expandPath(sshopt.Unquote(value)))
		} else if !e.applyOption(key, sshopt.Unquote(value), value) {
			ignored = append(ignored, key)
		}
	}
	return ignored
}

// applyOption applies one ssh option, whose value is given both unquoted and raw.
// It does not replace a value that is already set, because in ssh the first value wins.
func (e *endpoint) applyOption(key, value, raw string) (supported bool) {
	switch strings.ToLower(key) {
	case "certificatefile":
		e.identity.Certificates = append(e.identity.Certificates, e.expandPath(value))
	case "identitiesonly":
		e.identity.NoAgent = e.identity.NoAgent || strings.EqualFold(value, "yes")
	case "identityagent":
		e.identity.Agent = cmp.Or(e.identity.Agent, new(e.agentSocket(value)))
	case "forwardagent":
		e.forwardAgent = cmp.Or(e.forwardAgent, value)
	case "hostname":
		expanded := sshopt.Expand(value, map[byte]string{'h': e.target.Address})
		e.hostName = cmp.Or(e.hostName, expanded)
	case "hostkeyalias":
		e.target.Trust.Alias = cmp.Or(e.target.Trust.Alias, value)
	case "stricthostkeychecking":
		e.target.Trust.Policy = cmp.Or(e.target.Trust.Policy, policies[strings.ToLower(value)])
	case "userknownhostsfile", "globalknownhostsfile":
		files, err := shellquote.Split(raw)
		if err != nil { // ssh -G prints a path such as /home/o'brien/.ssh/known_hosts with no quotes
			files = strings.Fields(raw)
		}
		for _, file := range files {
			if file == "none" || file == os.DevNull {
				continue
			}
			if path := e.expandPath(file); !slices.Contains(e.knownHosts, path) {
				e.knownHosts = append(e.knownHosts, path)
			}
		}
	default:
		return false
	}
	return true
}

// policies maps the values of StrictHostKeyChecking to host key policies.
var policies = map[string]hostkey.Policy{
	"yes":        hostkey.Strict,
	"true":       hostkey.Strict,
	"accept-new": hostkey.AcceptNew,
	"no":         hostkey.Off,
	"off":        hostkey.Off,
	"false":      hostkey.Off,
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
	switch strings.ToLower(e.forwardAgent) {
	case "", "no", "false":
		return ""
	case "yes", "true":
		if e.identity.Agent != nil {
			return *e.identity.Agent
		}
		return os.Getenv("SSH_AUTH_SOCK")
	}
	return e.agentSocket(e.forwardAgent)
}

var envReference = regexp.MustCompile(`\$\{\w+\}`)

// expandPath expands ~, the % tokens and ${VARIABLE}, as ssh does in a file name.
func (e *endpoint) expandPath(value string) string {
	value = envReference.ReplaceAllStringFunc(value, func(reference string) string {
		return sshopt.Literal(os.ExpandEnv(reference))
	})
	home, _ := os.UserHomeDir()
	tokens := map[byte]string{
		'd': home,
		'h': e.target.Address,
		'p': strconv.Itoa(cmp.Or(e.target.Port, defaultPort)),
		'u': localUser(),
		'r': localUser(),
	}
	if len(e.target.Users) > 0 {
		tokens['r'] = e.target.Users[0]
	}
	return paths.Abs(sshopt.Expand(value, tokens))
}

// commandProxy returns a proxy that runs a ProxyCommand as ssh does. Addresses and user names
// were validated when they were read, so expanding the tokens cannot inject a shell command.
func commandProxy(command, alias string, t *login.Target) *login.Proxy {
	return &login.Proxy{Command: func(_ context.Context, user string) (*exec.Cmd, error) {
		tokens := map[byte]string{
			'h': t.Address,
			'n': alias,
			'p': strconv.Itoa(cmp.Or(t.Port, defaultPort)),
			'r': user,
		}
		shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
		return exec.Command(shell, "-c", "exec "+sshopt.Expand(command, tokens)), nil
	}}
}
