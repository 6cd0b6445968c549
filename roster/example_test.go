package roster_test

import (
	"fmt"
	"log"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func Example() {
	config := roster.Config{
		Providers: []*roster.Provider{{Name: "prod"}},
		Profiles: []*roster.Profile{{
			Name:   "web",
			Match:  &roster.Setting[string]{Value: "web*"},
			Layers: []*roster.Layer{{Users: &roster.Setting[[]string]{Value: []string{"ubuntu"}}}},
		}},
	}
	inventory, err := config.Resolve([]roster.Listing{{
		Source: roster.Source{Provider: "prod"},
		Instances: []providers.Instance{
			{ID: "i-2", Name: "web", State: providers.StateRunning, PrivateIP: "10.0.0.2"},
			{ID: "i-1", Name: "web", State: providers.StateRunning, PrivateIP: "10.0.0.1"},
			{ID: "i-3", Name: "web", State: "stopped"},
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
	selection, err := inventory.Select("web", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, h := range selection.Hosts {
		fmt.Printf("%s %s@%s\n", h.Name, h.User(), h.Address)
	}
	// Output:
	// web-i-1 ubuntu@10.0.0.1
	// web-i-2 ubuntu@10.0.0.2
}
