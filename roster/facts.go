package roster

import (
	"iter"
	"slices"
	"strings"

	"github.com/cloudroster/roster/providers"
)

// instanceFacts lists the facts that come from the cloud, in the order that formats write them.
var instanceFacts = []struct {
	name  string
	field func(*providers.Instance) *string
}{
	{"cloud_name", func(in *providers.Instance) *string { return &in.Name }},
	{"instance_id", func(in *providers.Instance) *string { return &in.ID }},
	{"driver", func(in *providers.Instance) *string { return &in.Driver }},
	{"account", func(in *providers.Instance) *string { return &in.Account }},
	{"account_name", func(in *providers.Instance) *string { return &in.AccountName }},
	{"region", func(in *providers.Instance) *string { return &in.Region }},
	{"zone", func(in *providers.Instance) *string { return &in.Zone }},
	{"type", func(in *providers.Instance) *string { return &in.Type }},
	{"image", func(in *providers.Instance) *string { return &in.Image }},
	{"platform", func(in *providers.Instance) *string { return &in.Platform }},
	{"network", func(in *providers.Instance) *string { return &in.Network }},
	{"hostname", func(in *providers.Instance) *string { return &in.Hostname }},
	{"private_ip", func(in *providers.Instance) *string { return &in.PrivateIP }},
	{"public_ip", func(in *providers.Instance) *string { return &in.PublicIP }},
	{"ipv6", func(in *providers.Instance) *string { return &in.IPv6 }},
	{"private_dns", func(in *providers.Instance) *string { return &in.PrivateDNS }},
	{"public_dns", func(in *providers.Instance) *string { return &in.PublicDNS }},
}

// InstanceFacts yields the name and the field of each single-valued fact of an instance.
func InstanceFacts(in *providers.Instance) iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		for _, fact := range instanceFacts {
			if !yield(fact.name, fact.field(in)) {
				return
			}
		}
	}
}

// FactNames returns the name of every fact but those of the form tag.KEY.
func FactNames() []string {
	names := []string{"name", "provider", "profile"}
	for _, fact := range instanceFacts {
		names = append(names, fact.name)
	}
	return names
}

// IsFact reports whether name is a fact that hosts can have.
func IsFact(name string) bool {
	key, tag := strings.CutPrefix(name, "tag.")
	return tag && key != "" || slices.Contains(FactNames(), name)
}

// Fact returns the values of a fact: none if the host lacks it, and several only for "profile".
func (h *Host) Fact(name string) []string {
	switch name {
	case "name":
		return present(h.BareName)
	case "provider":
		return present(h.Source.Provider)
	case "profile":
		return h.Profiles
	}
	if h.Instance == nil {
		return nil
	}
	if key, ok := strings.CutPrefix(name, "tag."); ok {
		if value, ok := h.Instance.Tags[key]; ok {
			return []string{value}
		}
		return nil
	}
	for _, fact := range instanceFacts {
		if fact.name == name {
			return present(*fact.field(h.Instance))
		}
	}
	return nil
}

func present(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

// subject is a host as the target language sees it.
type subject struct {
	*Host
	filters Filters
}

func (s subject) GroupNames() []string { return s.Groups }

func (s subject) FactNames() []string {
	names := FactNames()
	if s.Instance != nil {
		for key := range s.Instance.Tags {
			names = append(names, "tag."+key)
		}
	}
	return names
}

func (s subject) InGroup(name string) bool {
	if admits, ok := s.filters[name]; ok {
		return admits(s.Host)
	}
	return slices.Contains(s.Groups, name)
}

func (s subject) Addresses() []string {
	if in := s.Instance; in != nil {
		return []string{in.PrivateIP, in.PublicIP, in.IPv6}
	}
	return []string{s.Address}
}

// Grain reads the grains of the host's Salt entry, then its facts, which rosters keep under "cloud".
func (s subject) Grain(path []string) []string {
	if grain := s.Salt.Get("minion_opts", "grains").Get(path...); grain != nil {
		return grainValues(grain)
	}
	if len(path) > 1 && path[0] == "cloud" {
		path = path[1:]
	}
	switch key := strings.Join(path, ":"); {
	case key == "id":
		return []string{s.SharedName()}
	case strings.HasPrefix(key, "tags:"):
		return s.Fact("tag." + strings.TrimPrefix(key, "tags:"))
	default:
		return s.Fact(key)
	}
}

// grainValues follows Salt: a list matches by any item, and a map by any key.
func grainValues(d *Data) []string {
	if d.Kind != List && d.Kind != Map {
		return []string{d.Text}
	}
	var values []string
	for _, item := range d.Items {
		if d.Kind == Map {
			values = append(values, item.Key)
		} else {
			values = append(values, grainValues(item)...)
		}
	}
	return values
}
