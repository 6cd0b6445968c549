package rosterfile

import (
	"cmp"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// readFacts fills e from the map that the formats keep under "cloud", and reports whether it describes an instance.
func readFacts(e *roster.Entry, facts *tree.Node) bool {
	scalar := func(key string) string {
		if d := facts.Get(key); d != nil {
			return d.Text
		}
		return ""
	}
	if !netname.IsAddress(scalar("instance_id")) {
		return false
	}
	e.Instance, e.Provider = &providers.Instance{State: providers.StateRunning}, scalar("provider")
	for name, field := range roster.InstanceFacts(e.Instance) {
		*field = scalar(name)
	}
	// The fact "name" is missing from a Salt roster if salt-ssh would have changed it.
	bare, twin := strings.CutSuffix(e.Name, "-"+e.Instance.ID)
	if twin && cmp.Or(scalar("name"), bare) == bare {
		e.BareName = bare
	}
	e.Profiles = texts(facts.Get("profile"))
	for name, field := range roster.InstanceLists(e.Instance) {
		*field = texts(facts.Get(name))
	}
	if tags := facts.Get("tags"); tags != nil {
		e.Instance.Tags = make(map[string]string, len(tags.Items))
		for _, tag := range tags.Items {
			e.Instance.Tags[tag.Key] = tag.Text
		}
	}
	return true
}

func texts(list *tree.Node) (all []string) {
	if list != nil {
		for _, item := range list.Items {
			all = append(all, item.Text)
		}
	}
	return all
}
