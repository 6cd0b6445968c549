package ansible

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

// nameHosts sets name_from. Each entry of hostnames gives some texts, and the first that a host has is its name.
// It returns a target for the instances that get a name, since the plugins list no others.
func (f *file) nameHosts(byDefault []string, texts func(*tree.Node) []value) string {
	var all []value
	for _, d := range f.entries(f.option("hostnames"), tree.List) {
		err := attempt(func() {
			for _, v := range texts(d) {
				spelled(v.text)
				all = append(all, v)
			}
		})
		if err != nil {
			f.gapFor(d, err)
		}
	}
	if len(all) == 0 {
		for _, word := range byDefault {
			all = append(all, texts(&tree.Node{Kind: tree.String, Text: word})...)
		}
	}
	var from, addresses []string
	named := never
	for _, v := range all {
		from = append(from, spelledShort(v))
		addresses = append(addresses, addressKinds[v.fact()])
		named = named.or(f.givesName(v))
	}
	if !slices.Equal(from, []string{"cloud_name", "instance_id"}[:min(len(from), 2)]) {
		for _, text := range from {
			f.keys.add("name_from", text)
		}
	}
	// With no ansible_host, Ansible dials the name. So roster dials the same address.
	for _, kind := range addresses {
		if !slices.Contains(addresses, "") {
			f.keys.add("ssh_interface", kind)
		}
	}
	if named.isAlways() {
		return everyHost
	}
	text, _ := named.target() // it has no anyTag, and the caller checks its size
	f.note("as with the plugin, an instance that gets no name is left out; to list it by its id, take " + text + " out of only")
	return text
}

func (f *file) givesName(v value) condition {
	c := always
	for _, fact := range v.text.Facts() {
		switch {
		case strings.HasPrefix(fact, "tag."):
			c = c.and(is(fact, "?*"))
		case slices.Contains([]string{"public_ip", "public_dns", "key_name"}, fact), fact == "cloud_name" && f.driver == "ec2":
			c = c.and(is(fact, "*"))
		}
	}
	return c
}
