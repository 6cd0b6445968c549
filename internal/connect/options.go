package connect

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/sshopt"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// An endpoint is a target under construction: a host or a gateway.
type endpoint struct {
	sshrun.Target
	identity   sshrun.Identity
	knownHosts []string
	route      roster.Route
	routeSet   bool
	sshConfig  bool
}

// applyOptions honours the options on identities and host keys, and returns the keys of the others.
func (e *endpoint) applyOptions(options []string) (ignored []string) {
	for _, option := range options {
		key, value, _ := sshopt.Cut(option)
		if strings.EqualFold(key, "IdentityFile") {
			e.identity.Files = append(e.identity.Files, e.path(sshopt.Unquote(value)))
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

var policies = map[string]sshrun.Policy{
	"yes": sshrun.Strict, "true": sshrun.Strict, "accept-new": sshrun.AcceptNew,
	"no": sshrun.Off, "off": sshrun.Off, "false": sshrun.Off,
}

func (e *endpoint) path(value string) string {
	home, _ := os.UserHomeDir()
	tokens := map[byte]string{'d': home, 'h': e.Address, 'p': strconv.Itoa(cmp.Or(e.Port, 22)), 'u': localUser(), 'r': localUser()}
	if len(e.Users) > 0 {
		tokens['r'] = e.Users[0]
	}
	return paths.Abs(sshopt.Expand(value, tokens))
}

// commandProxy runs a ProxyCommand as ssh does. Addresses and user names were
// checked when they were read, so the tokens mean nothing to the shell.
func commandProxy(command, alias string, t *sshrun.Target) *sshrun.Proxy {
	return &sshrun.Proxy{Command: func(_ context.Context, user string) (*exec.Cmd, error) {
		tokens := map[byte]string{'h': t.Address, 'n': alias, 'p': strconv.Itoa(cmp.Or(t.Port, 22)), 'r': user}
		return exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+sshopt.Expand(command, tokens)), nil
	}}
}
