package format

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/roster"
)

const ansibleHeader = signature + "all:\n  hosts:"

func writeAnsible(w *bufio.Writer, hosts []*roster.Host, o Options) error {
	y := yamlWriter{Writer: w, markUnsafe: true}
	w.WriteString(ansibleHeader)
	if len(hosts) == 0 {
		w.WriteString(" {}")
	}
	w.WriteByte('\n')
	for _, h := range hosts {
		if strings.ContainsAny(h.Name, "[]:{") {
			return fmt.Errorf("the name %q would be a range, a port or a template to Ansible; rename the host", h.Name)
		}
		vars, err := ansibleVars(h, o)
		if err != nil {
			return err
		}
		y.entry(2, h.Name, true, vars)
	}
	groups := ansibleGroups(hosts, o.GroupBy)
	if len(groups) > 0 {
		w.WriteString("  children:\n")
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "    %q:\n      hosts:\n", name)
		for _, h := range groups[name] {
			y.entry(4, h.Name, true, &roster.Data{Kind: roster.Map})
		}
	}
	return nil
}

func ansibleVars(h *roster.Host, o Options) (*roster.Data, error) {
	options, err := o.sshOptions(h)
	var args []string
	for _, option := range options {
		args = append(args, "-o", option)
	}
	v := newTree(6)
	v.text("ansible_host", h.Address)
	v.text("ansible_user", h.User())
	v.number("ansible_port", h.Port)
	v.text("ansible_ssh_private_key_file", keyFile(h))
	v.text("ansible_password", string(h.Password))
	v.flag("ansible_become", h.Sudo)
	v.text("ansible_become_user", h.SudoUser)
	v.text("ansible_ssh_common_args", shellescape.QuoteCommand(args))
	v.child("cloud", factsTree(h))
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

var nonWord = regexp.MustCompile(`[^A-Za-z0-9_]`)

// ansibleGroups returns the members of each group by a name that Ansible accepts.
func ansibleGroups(hosts []*roster.Host, groupBy []string) map[string][]*roster.Host {
	type label struct{ fact, value string }
	facts := slices.Compact(slices.Sorted(slices.Values(append([]string{"provider", "profile"}, groupBy...))))
	members := map[label][]*roster.Host{}
	taken := map[string]int{"all": 1, "ungrouped": 1}
	for _, h := range hosts {
		taken[h.Name]++
		for _, group := range h.Groups {
			members[label{"", group}] = append(members[label{"", group}], h)
		}
		for _, fact := range facts {
			for _, value := range h.Fact(fact) {
				members[label{fact, value}] = append(members[label{fact, value}], h)
			}
		}
	}
	spell := func(l label) string {
		name := l.value
		if l.fact != "" {
			name = l.fact + "_" + name
		}
		if name = nonWord.ReplaceAllString(name, "_"); name == "" || name[0] <= '9' {
			return "_" + name
		}
		return name
	}
	for l := range members {
		taken[spell(l)]++
	}
	groups := make(map[string][]*roster.Host, len(members))
	for l, hosts := range members {
		name := spell(l)
		// Groups that would share a name are all renamed, so that a play never reaches the wrong one.
		if taken[name] > 1 {
			name += fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(l.fact+"\x00"+l.value)))
		}
		groups[name] = hosts
	}
	return groups
}
