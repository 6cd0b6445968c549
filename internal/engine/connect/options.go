package connect

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cloudroster/roster/internal/base/sshargs"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// An sshOption is one of OpenSSH's client options.
type sshOption struct {
	// name is as it was written, and key is that in lower case.
	name, key string
	value     string
	// fromSSH is set if "ssh -G" printed the option. Its value then has no quotes.
	fromSSH bool
}

// sshOptions are options in the order in which they count: as in ssh, the first value of a key wins.
type sshOptions []sshOption

func parseOptions(lines []string, fromSSH bool) (options sshOptions) {
	for _, line := range lines {
		name, value, _ := sshargs.Cut(line)
		key := strings.ToLower(name)
		options = append(options, sshOption{name: name, key: cmp.Or(formerNames[key], key), value: value, fromSSH: fromSSH})
	}
	return options
}

var formerNames = map[string]string{
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
	"challengeresponseauthentication": "kbdinteractiveauthentication",
}

func (o sshOption) unquoted() string {
	if o.fromSSH {
		return o.value
	}
	return sshopt.Unquote(o.value)
}

func (options sshOptions) withKey(key string) sshOptions {
	return slices.DeleteFunc(slices.Clone(options), func(o sshOption) bool { return o.key != key })
}

// first returns the value of an option, or "".
func (options sshOptions) first(key string) string {
	for _, o := range options {
		if o.key == key {
			return o.unquoted()
		}
	}
	return ""
}

// words returns all the values of an option that takes several.
func (options sshOptions) words(key string) (all []string) {
	for _, o := range options.withKey(key) {
		words, err := shellquote.Split(o.value)
		if err != nil { // ssh -G prints a path such as /home/o'brien/.ssh/known_hosts with no quotes
			words = strings.Fields(o.value)
		}
		all = append(all, words...)
	}
	return all
}

func isYes(value string) bool {
	return strings.EqualFold(value, "yes") || strings.EqualFold(value, "true")
}

func isNo(value string) bool {
	return strings.EqualFold(value, "no") || strings.EqualFold(value, "false")
}

// honouredOptions are the ssh options that direct runs obey.
var honouredOptions = strings.Fields(`
	hostname user port proxyjump proxycommand proxyusefdpass controlpath
	identityfile certificatefile identitiesonly identityagent forwardagent
	pubkeyauthentication preferredauthentications kbdinteractiveauthentication batchmode
	hostkeyalias stricthostkeychecking userknownhostsfile globalknownhostsfile
	kexalgorithms ciphers macs hostkeyalgorithms pubkeyacceptedalgorithms casignaturealgorithms requiredrsasize
	setenv sendenv`)

// refusedOptions can make ssh reject a host key, so to ignore one could send a command to the wrong host.
var refusedOptions = []string{"KnownHostsCommand", "RevokedHostKeys"}

// checkRefused returns an error if one of the refusedOptions has any value but "none".
func (options sshOptions) checkRefused() error {
	for _, name := range refusedOptions {
		if value := options.first(strings.ToLower(name)); value != "" && !strings.EqualFold(value, "none") {
			return fmt.Errorf("roster cannot honour %s, and might accept a host key that ssh refuses; "+
				"put its keys in known_hosts, with @revoked before any that are revoked, and set %[1]s=none", name)
		}
	}
	return nil
}

// Of the other options that ~/.ssh/config may set, these change a login. The rest concern a terminal, port forwarding
// or speed.
var (
	// changingOptions would make even a login that succeeds a different one, so they are always named.
	changingOptions = strings.Fields(`AddressFamily BindAddress BindInterface RemoteCommand VerifyHostKeyDNS`)
	// rescuingOptions may let ssh in where roster fails, so they are named when it does.
	rescuingOptions = strings.Fields(`
		ConnectionAttempts ConnectTimeout NoHostAuthenticationForLocalhost PKCS11Provider SecurityKeyProvider`)
)

// named returns those of the names that ~/.ssh/config sets.
func (options sshOptions) named(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(options, func(o sshOption) bool { return o.fromSSH && strings.EqualFold(o.key, name) })
	})
}

// ignored returns the names of the host's own options that are neither honoured nor refused.
func (options sshOptions) ignored() (names []string) {
	for _, o := range options {
		isRefused := slices.ContainsFunc(refusedOptions, func(name string) bool { return strings.EqualFold(o.key, name) })
		if !o.fromSSH && !isRefused && !slices.Contains(honouredOptions, o.key) {
			names = append(names, o.name)
		}
	}
	return names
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

// applyAddress applies the options that the % tokens of the other options depend on.
func (e *endpoint) applyAddress() {
	t := &e.target
	e.alias = t.Address
	for _, o := range slices.Backward(e.options.withKey("hostname")) {
		t.Address = o.value
		if !o.fromSSH {
			t.Address = sshopt.Expand(o.unquoted(), map[byte]string{'h': e.alias})
		}
	}
	if t.Port == 0 {
		t.Port, _ = strconv.Atoi(e.options.first("port"))
	}
	if len(t.Users) == 0 {
		t.Users = []string{cmp.Or(e.options.first("user"), localUser())}
	}
	t.Trust.Alias = e.options.first("hostkeyalias")
}

// applyOptions applies the options other than those of the address and the route.
func (e *endpoint) applyOptions() {
	t := &e.target
	t.Trust.Policy = policies[strings.ToLower(e.options.first("stricthostkeychecking"))]
	t.Algorithms = e.options.algorithms()
	t.ForwardAgent = e.forwardedAgent()
	t.Env = e.options.environment()
	t.NeverAsk = isYes(e.options.first("batchmode")) || !e.options.allowsMethod("keyboard-interactive", "kbdinteractive")
	if socket := e.options.first("controlpath"); socket != "" && socket != "none" && e.isReachedAsBySSH() {
		t.ControlPath = e.expandPath(socket)
	}

	id := &e.identity
	for _, o := range e.options.withKey("identityfile") {
		file := e.expandPath(o.unquoted())
		// ~/.ssh/config often names keys for every host, of which this machine has only some.
		if !o.fromSSH || exists(file) || exists(file+".pub") || exists(file+"-cert.pub") {
			id.Preferred = append(id.Preferred, file)
		}
	}
	for _, o := range e.options.withKey("certificatefile") {
		id.Certificates = append(id.Certificates, e.expandPath(o.unquoted()))
	}
	id.NoAgent = id.NoAgent || isYes(e.options.first("identitiesonly"))
	if agent := e.options.first("identityagent"); agent != "" {
		id.Agent = new(e.agentSocket(agent))
	}
}

// isReachedAsBySSH reports whether ssh would reach the same machine. Otherwise a master that ssh has open to
// the endpoint's address may be in another network.
func (e *endpoint) isReachedAsBySSH() bool {
	hasOwnHostName := slices.ContainsFunc(e.options, func(o sshOption) bool { return o.key == "hostname" && !o.fromSSH })
	return e.target.Trust.InstanceID == "" && !e.routeIsSet && !hasOwnHostName
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// allowsMethod reports whether the options allow an authentication method. prefix starts the name of its own option.
func (options sshOptions) allowsMethod(method, prefix string) bool {
	preferred := options.first("preferredauthentications")
	isPreferred := preferred == "" || slices.Contains(strings.Split(preferred, ","), method)
	return isPreferred && !isNo(options.first(prefix+"authentication"))
}

// notSent are the variables that SendEnv does not send. Most systems list them for every host, and they would make a
// command's output depend on who runs it.
var notSent = []string{"LANG", "LANGUAGE", "LC_*", "XMODIFIERS", "COLORTERM"}

// environment returns the NAME=VALUE pairs of SendEnv and SetEnv. The server takes the last value of a name.
func (options sshOptions) environment() (pairs []string) {
	if patterns := options.words("sendenv"); len(patterns) > 0 {
		for _, pair := range os.Environ() {
			if name, _, _ := strings.Cut(pair, "="); matchesAny(patterns, name) && !matchesAny(notSent, name) {
				pairs = append(pairs, pair)
			}
		}
	}
	for _, o := range slices.Backward(options.withKey("setenv")) {
		if o.fromSSH {
			pairs = append(pairs, o.value)
		} else {
			pairs = append(pairs, sshOptions{o}.words(o.key)...)
		}
	}
	return pairs
}

// matchesAny reports whether a name matches one of ssh's patterns, in which * and ? are wildcards.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return sshargs.Match(pattern, name) })
}
