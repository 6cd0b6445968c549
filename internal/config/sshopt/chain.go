package sshopt

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/kballard/go-shellquote"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/roster"
)

// PinOptions make ssh accept only the key that the file pins for an instance.
func PinOptions(instanceID, file string) []string {
	return []string{"HostKeyAlias=" + instanceID, "UserKnownHostsFile=" + Path(file), "StrictHostKeyChecking=yes"}
}

// ChainOption returns the option that leads through gateways: ProxyJump where
// that can say it all, else a ProxyCommand. Pins is a file of pins, or "".
func ChainOption(gateways []roster.Gateway, pins string) string {
	needsCommand := func(g roster.Gateway) bool {
		// ssh turns a ProxyJump into a command for a shell, and does not quote the user in it.
		return g.PrivateKey != "" || g.ProxyCommand != "" || pins != "" && g.InstanceID != "" || strings.Contains(g.Host, "%") || strings.Contains(g.User, `\`)
	}
	if slices.ContainsFunc(gateways, needsCommand) {
		return "ProxyCommand=" + chainCommand(gateways, pins)
	}
	hops := make([]string, len(gateways))
	for i, g := range gateways {
		hops[i] = g.String()
	}
	return "ProxyJump=" + strings.Join(hops, ",")
}

// chainCommand runs ssh to the last gateway, with the rest of the chain nested inside.
func chainCommand(gateways []roster.Gateway, pins string) string {
	g := gateways[len(gateways)-1]
	earlier := gateways[:len(gateways)-1]
	var options []string
	if g.PrivateKey != "" {
		options = append(options, "IdentityFile="+Path(g.PrivateKey))
	}
	if pins != "" && g.InstanceID != "" {
		options = append(options, PinOptions(g.InstanceID, pins)...)
	}
	if len(earlier) > 0 {
		options = append(options, ChainOption(earlier, pins))
	} else if g.ProxyCommand != "" {
		options = append(options, "ProxyCommand="+g.ProxyCommand)
	}
	args := []string{"ssh"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	if g.Port != 0 {
		args = append(args, "-p", strconv.Itoa(g.Port))
	}
	if g.User != "" {
		args = append(args, "-l", g.User)
	}
	return Literal(shellescape.QuoteCommand(args)) + " -W '[%h]:%p' " + Literal(shellescape.Quote(g.Host))
}

// commandRoute recognises "ssh -W" as the chain of gateways that it stands for,
// so that its hosts can share one connection. Anything else stays a command.
func commandRoute(command string) roster.Route {
	if strings.HasPrefix(command, `"`) {
		command = Unquote(command) // quoted for salt-ssh, in a place that needs no quotes
	}
	if chain := parseChain(command); chain != nil {
		return roster.Route{Gateways: chain}
	}
	return roster.Route{ProxyCommand: command}
}

func parseChain(command string) []roster.Gateway {
	const host, port = "\x01", "\x02"
	args, err := shellquote.Split(Expand(command, map[byte]string{'h': host, 'p': port, 'r': "$", 'n': "$"}))
	if err != nil || len(args) == 0 || args[0] != "ssh" || strings.ContainsAny(strings.Join(args, ""), "$`") {
		return nil
	}
	var hop hopParser
	forwards := false
	for args = args[1:]; len(args) > 0; args = args[1:] {
		switch flag := args[0]; {
		case flag == "-q":
		case !strings.HasPrefix(flag, "-") && hop.destination == "":
			hop.destination = flag
		case len(args) < 2:
			return nil
		case flag == "-W":
			forwards = args[1] == host+":"+port || args[1] == "["+host+"]:"+port
			args = args[1:]
		case hop.set(flag, args[1]):
			args = args[1:]
		default:
			return nil
		}
	}
	if !forwards {
		return nil
	}
	return hop.chain()
}

// A hopParser collects the arguments of one "ssh -W".
type hopParser struct {
	roster.Gateway
	destination string
	earlier     roster.Route
}

// set reports whether the flag is one that a gateway can stand for.
func (h *hopParser) set(flag, value string) bool {
	key := map[string]string{"-i": "identityfile", "-p": "port", "-l": "user"}[flag]
	if flag == "-o" {
		key, value, _ = Cut(value)
	}
	switch strings.ToLower(key) {
	case "identityfile":
		if flag == "-o" {
			value = Expand(Unquote(value), nil)
		}
		first := h.PrivateKey == ""
		h.PrivateKey = value
		return first && filepath.IsAbs(value)
	case "port":
		n, err := strconv.ParseUint(value, 10, 16)
		h.Port = int(n)
		return err == nil
	case "user":
		h.User = value
		return netname.IsUser(value)
	case "hostkeyalias":
		h.InstanceID = value
		return netname.IsAddress(value)
	case "userknownhostsfile", "stricthostkeychecking":
		return h.InstanceID != "" // as PinOptions writes them
	case "proxycommand", "proxyjump":
		route, _, err := TakeRoute([]string{key + "=" + value})
		if err == nil {
			h.earlier = *route
		}
		return err == nil
	}
	return false
}

func (h *hopParser) chain() []roster.Gateway {
	named, err := ParseGateways(h.destination)
	if err != nil || len(named) != 1 || named[0].Port != 0 {
		return nil
	}
	g := h.Gateway
	g.Host = named[0].Host
	g.ProxyCommand = h.earlier.ProxyCommand
	if g.User == "" {
		g.User = named[0].User
	}
	return append(h.earlier.Gateways, g)
}
