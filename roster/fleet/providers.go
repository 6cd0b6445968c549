package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// narrowConfig checks the config, and returns a copy with only the wanted
// providers, and with the shapes of the drivers' ids.
func (o *Options) narrowConfig() (*roster.Config, error) {
	c := *o.Config
	if err := c.Check(); err != nil {
		return nil, err
	}
	known := o.knownProviders()
	for _, want := range o.Providers {
		if !slices.ContainsFunc(known, func(name string) bool { return providerIs(name, want) }) {
			return nil, fmt.Errorf("unknown provider %q; %s", want, spelling.Suggest(want, known))
		}
	}
	c.Providers = slices.DeleteFunc(slices.Clone(c.Providers), func(p *roster.Provider) bool { return !o.wantsProvider(p.Name) })
	c.IDShapes = map[string]providers.IDShape{}
	for _, driver := range o.Drivers {
		c.IDShapes[driver.Name] = driver.IDs
	}
	return &c, nil
}

func (o *Options) knownProviders() []string {
	var names []string
	if o.Entries == nil {
		for _, p := range o.Config.Providers {
			names = append(names, p.Name)
		}
		return names
	}
	for _, e := range o.Entries {
		if e.Provider != "" && !slices.Contains(names, e.Provider) {
			names = append(names, e.Provider)
		}
	}
	return names
}

func (o *Options) wantsProvider(name string) bool {
	return len(o.Providers) == 0 || slices.ContainsFunc(o.Providers, func(want string) bool { return providerIs(name, want) })
}

// providerIs lets a salt-cloud alias stand for each of its alias:driver entries.
func providerIs(name, want string) bool { return name == want || strings.HasPrefix(name, want+":") }
