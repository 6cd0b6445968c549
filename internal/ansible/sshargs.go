package ansible

import (
	"regexp"
	"strings"

	"github.com/cloudroster/roster/internal/sshopt"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
	"github.com/kballard/go-shellquote"
)

var (
	argsVariable = regexp.MustCompile(`^ansible_ssh_(common_|extra_)?args$`)
	// redirects matches the arguments of ssh that change where a login goes.
	redirects = regexp.MustCompile(`(?i:ProxyJump|ProxyCommand|\b(-o)?(Port|User|HostName)[= ])|(^|\s)-[JplF]`)
)

// flagOptions gives the option that each of ssh's flags stands for.
var flagOptions = map[string]string{"-o": "", "-J": "ProxyJump=", "-p": "Port=", "-l": "User=", "-i": "IdentityFile="}

// loginOptions returns the ssh options in a variable such as ansible_ssh_common_args, if they change where a login goes.
// If only Ansible got those, roster's own logins would dial the host directly, and might reach another machine.
func loginOptions(d *roster.Data, v value) (options []string) {
	if !argsVariable.MatchString(d.Key) {
		return nil
	}
	args, fixed := v.literal()
	switch {
	case !fixed && redirects.MatchString(d.Text):
		giveUp("it sets a route that is not a fixed text; write via, ssh_gateway or proxy_command")
	case !fixed || !redirects.MatchString(args):
		return nil
	}
	words, err := shellquote.Split(args)
	if err != nil {
		giveUp("its quotes do not match")
	}
	for len(words) > 0 {
		flag, argument := words[0][:min(len(words[0]), 2)], words[0][min(len(words[0]), 2):]
		words = words[1:]
		prefix, known := flagOptions[flag]
		if !known {
			giveUp("it sets a route beside ssh's flag %s, which has no host setting; write it with -o", flag)
		}
		if argument == "" && len(words) > 0 {
			argument = words[0]
			words = words[1:]
		}
		options = append(options, prefix+argument)
	}
	if _, _, err := sshopt.TakeRoute(options); err != nil {
		giveUp("%w", err)
	}
	return options
}

// putOptions writes a route as its own setting, and the other options as ssh_options.
func putOptions(s section, options []string) {
	routeKeys := map[string]string{"proxyjump": "ssh_gateway", "proxycommand": "proxy_command"}
	for _, option := range options {
		key, value, _ := sshopt.Cut(option)
		switch setting := routeKeys[strings.ToLower(key)]; {
		case setting == "":
			s.add("ssh_options", option)
		case s.get("ssh_gateway") == nil && s.get("proxy_command") == nil: // as in ssh, the first route wins
			s.put(setting, yamlfile.Node(value))
		}
	}
}
