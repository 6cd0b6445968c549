package format

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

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
		vars, err := ansibleVars(&a, h, o)
		if err != nil {
			return err
		}
		y.entry(2, names.of(h), true, vars)
	}
	groups := names.groups
	if len(groups) > 0 {
		w.WriteString("  children:\n")
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "    %q:\n      hosts:\n", name)
		for _, h := range groups[name] {
			y.entry(4, names.of(h), true, &roster.Data{Kind: roster.Map})
		}
	}
	return nil
}

func ansibleVars(a *arena, h *roster.Host, o Options) (*roster.Data, error) {
	options, err := o.sshOptions(h)
	var args []string
	for _, option := range options {
		args = append(args, "-o", option)
	}
	v := a.newTree(6)
	v.text("ansible_host", h.Address)
	v.text("ansible_user", h.User())
	v.number("ansible_port", h.Port)
	v.text("ansible_ssh_private_key_file", keyFile(h))
	v.text("ansible_password", string(h.Password))
	v.flag("ansible_become", h.Sudo)
	v.text("ansible_become_user", h.SudoUser)
	if h.Become == "doas" && h.Vars.Get("ansible_become_method") == nil {
		v.text("ansible_become_method", "community.general.doas")
	}
	if h.Sudo != nil && *h.Sudo && h.Vars.Get("ansible_become_password") == nil {
		v.text("ansible_become_password", string(h.Password))
	}
	v.text("ansible_ssh_common_args", shellescape.QuoteCommand(args))
	v.child("cloud", a.factsTree(h, everyFact))
	if h.Vars != nil {
		for _, item := range h.Vars.Items {
			if v.Get(item.Key) == nil {
				v.Items = append(v.Items, item)
			} else {
				o.Warn(fmt.Sprintf("%s: the var %q is left out, because roster sets it", h.Name, item.Key))
			}
		}
	}
	return &v.Data, err
}
