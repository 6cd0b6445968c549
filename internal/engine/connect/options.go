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

// An endpoint is a target under construction: a host or a gateway.
type endpoint struct {
	login.Target
	identity   login.Identity
	knownHosts []string
	// forwardAgent is the value of ForwardAgent, or "".
	forwardAgent string
	// hostName is the value of HostName, which replaces the address, or "".
	hostName  string
	route     roster.Route
	routeSet  bool
	sshConfig bool
}

// applyOptions honours the options on the address, identities and host keys, and returns the keys of the others.
func (e *endpoint) applyOptions(options []string) (ignored []string) {
	for _, option := range options {
		key, value, _ := sshopt.Cut(option)
		if strings.EqualFold(key, "IdentityFile") {
			e.identity.Preferred = append(e.identity.Preferred, e.path(sshopt.Unquote(value)))
		} else if !e.applyOption(key, sshopt.Unquote(value), value) {
			ignored = append(ignored, key)
		}
	}
	return ignored
}

// applyOption keeps a value that is set already: as in ssh, the first one wins.
func (e *endpoint) applyOption(key, value, raw string) (honoured bool) {
	switch strings.ToLower(key) {
	case "certificatefile":
		e.identity.Certificates = append(e.identity.Certificates, e.path(value))
	case "identitiesonly":
		e.identity.NoAgent = e.identity.NoAgent || strings.EqualFold(value, "yes")
	case "identityagent":
		e.identity.Agent = cmp.Or(e.identity.Agent, new(e.socket(value)))
	case "forwardagent":
		e.forwardAgent = cmp.Or(e.forwardAgent, value)
	case "hostname":
		e.hostName = cmp.Or(e.hostName, sshopt.Expand(value, map[byte]string{'h': e.Address}))
	case "hostkeyalias":
		e.Trust.Alias = cmp.Or(e.Trust.Alias, value)
	case "stricthostkeychecking":
		e.Trust.Policy = cmp.Or(e.Trust.Policy, policies[strings.ToLower(value)])
	case "userknownhostsfile", "globalknownhostsfile":
		files, _ := shellquote.Split(raw)
		for _, file := range files {
			if file != "none" && file != os.DevNull && !slices.Contains(e.knownHosts, e.path(file)) {
				e.knownHosts = append(e.knownHosts, e.path(file))
			}
		}
	default:
		return false
	}
	return true
}

var policies = map[string]hostkey.Policy{
	"yes": hostkey.Strict, "true": hostkey.Strict, "accept-new": hostkey.AcceptNew,
	"no": hostkey.Off, "off": hostkey.Off, "false": hostkey.Off,
}

// socket reads the ways in which ssh_config names an agent. It returns "" for none.
func (e *endpoint) socket(value string) string {
	switch name, named := strings.CutPrefix(value, "$"); {
	case strings.EqualFold(value, "none"):
		return ""
	case value == "SSH_AUTH_SOCK":
		return os.Getenv(value)
	case named && !strings.HasPrefix(name, "{"):
		return os.Getenv(name)
	}
	return e.path(value)
}

// forwardedAgent returns the socket of the agent that the host may use, or "".
func (e *endpoint) forwardedAgent() string {
	switch strings.ToLower(e.forwardAgent) {
	case "", "no", "false":
		return ""
	case "yes", "true":
		return *cmp.Or(e.identity.Agent, new(os.Getenv("SSH_AUTH_SOCK")))
	}
	return e.socket(e.forwardAgent)
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// path expands ~, the % tokens and ${VARIABLE}, as ssh does in the name of a file.
func (e *endpoint) path(value string) string {
	value = variable.ReplaceAllStringFunc(value, func(name string) string { return sshopt.Literal(os.ExpandEnv(name)) })
	home, _ := os.UserHomeDir()
	tokens := map[byte]string{'d': home, 'h': e.Address, 'p': strconv.Itoa(cmp.Or(e.Port, 22)), 'u': localUser(), 'r': localUser()}
	if len(e.Users) > 0 {
		tokens['r'] = e.Users[0]
	}
	return paths.Abs(sshopt.Expand(value, tokens))
}

// commandProxy runs a ProxyCommand as ssh does. Addresses and user names were
// checked when they were read, so the tokens cannot start anything in the shell.
func commandProxy(command, alias string, t *login.Target) *login.Proxy {
	return &login.Proxy{Command: func(_ context.Context, user string) (*exec.Cmd, error) {
		tokens := map[byte]string{'h': t.Address, 'n': alias, 'p': strconv.Itoa(cmp.Or(t.Port, 22)), 'r': user}
		return exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+sshopt.Expand(command, tokens)), nil
	}}
}
