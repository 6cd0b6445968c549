package format

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/roster"
)

const ansibleHeader = signature + "all:\n  hosts:"

func writeAnsible(w *bufio.Writer, hosts []*roster.Host, o Options) error {
	y := yamlWriter{Writer: w, markUnsafe: true}
	names := newAnsibleNames(hosts, o)
	hosts = names.hosts
	w.WriteString(ansibleHeader)
	if len(hosts) == 0 {
		w.WriteString(" {}")
	}
	w.WriteByte('\n')
	var a arena
	for _, h := range hosts {
		a.reset()
		if strings.ContainsAny(h.Name, "[]:{") {
			return fmt.Errorf("the name %q would be a range, a port or a template to Ansible; rename the host", h.Name)
		}
		vars, err := ansibleVars(&a, h, names.hostName(h), o)
		if err != nil {
			return err
		}
		y.entry(2, names.hostName(h), alwaysQuote, vars)
	}
	writeAnsibleGroups(y, names)
	return nil
}

// writeAnsibleGroups writes each group under "all", except for a group that has a parent. That one is defined at the
// top level, because under "all" it would get "all" as a second parent.
func writeAnsibleGroups(y yamlWriter, names ansibleNames) {
	if len(names.groups) > 0 {
		y.WriteString("  children:\n")
	}
	nested := map[string]bool{}
	for _, children := range names.children {
		for _, child := range children {
			nested[child] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names.groups)) {
		if !nested[name] {
			writeAnsibleGroup(y, 2, name, names)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nested)) {
		writeAnsibleGroup(y, 0, name, names)
	}
}

func writeAnsibleGroup(y yamlWriter, depth int, name string, names ansibleNames) {
	indent := strings.Repeat("  ", depth)
	fmt.Fprintf(y, "%s%q:\n", indent, name)
	if len(names.groups[name]) > 0 {
		y.WriteString(indent + "  hosts:\n")
	}
	for _, h := range names.groups[name] {
		y.entry(depth+2, names.hostName(h), alwaysQuote, &tree.Node{Kind: tree.Map})
	}
	if len(names.children[name]) > 0 {
		y.WriteString(indent + "  children:\n")
	}
	for _, child := range names.children[name] {
		fmt.Fprintf(y, "%s    %q: {}\n", indent, child)
	}
}

// ansibleVars returns the variables of a host that is written under name.
func ansibleVars(a *arena, h *roster.Host, name string, o Options) (*tree.Node, error) {
	options, err := o.sshOptions(h)
	var args []string
	for _, option := range options {
		args = append(args, "-o", option)
	}
	v := a.newDocument(6)
	// Without ansible_host, Ansible connects to the host's name. A name with an id added to it does not resolve, so
	// such a host keeps ansible_host in spite of ansible_omit, unless its own vars set one.
	needsAddress := name != h.BareName && h.Vars.Get("ansible_host") == nil
	if !omits(h, roster.OmitHost) || needsAddress {
		v.setString("ansible_host", h.Address)
	}
	if !omits(h, roster.OmitUser) {
		v.setString("ansible_user", h.User())
	}
	v.setInt("ansible_port", h.Port)
	if !omits(h, roster.OmitKey) {
		v.setString("ansible_ssh_private_key_file", sshopt.Literal(keyFile(h))) // Ansible gives it to ssh as it is
	}
	v.setString("ansible_password", string(h.Password))
	v.setBool("ansible_become", h.Sudo)
	v.setString("ansible_become_user", h.SudoUser)
	if h.Become == "doas" && h.Vars.Get("ansible_become_method") == nil {
		v.setString("ansible_become_method", "community.general.doas")
	}
	usesSudo := h.Sudo != nil && *h.Sudo
	if usesSudo && h.Vars.Get("ansible_become_password") == nil {
		v.setString("ansible_become_password", string(h.Password))
	}
	v.setString("ansible_ssh_common_args", shellescape.QuoteCommand(args))
	v.setMap("cloud", a.factsTree(h, everyFact))
	if h.Vars != nil {
		for _, item := range h.Vars.Items {
			if v.Get(item.Key) == nil {
				v.Items = append(v.Items, item)
			} else {
				o.Warn(fmt.Sprintf("%s: the var %q is left out, because roster sets it", h.Name, item.Key))
			}
		}
	}
	return &v.Node, err
}

// omits reports whether the host's ansible_omit setting includes a value.
func omits(h *roster.Host, value string) bool { return slices.Contains(h.AnsibleOmit, value) }
