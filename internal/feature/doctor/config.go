package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// checkConfig finds the mistakes that loading lets pass, and a listing or a login would meet.
// It reports whether there is none.
func (d *Doctor) checkConfig() (ok bool) {
	c := d.Config
	ok = true
	fail := func(subject string, err error) {
		if err != nil {
			ok = false
			d.Report(Verdict("config", subject, "", err, "correct that line"))
		}
	}
	for _, p := range c.Providers {
		fail("provider "+p.Name, d.checkProvider(p))
	}
	fail("hosts", d.checkMachines())
	if ok {
		d.Report(Check{"config", cmp.Or(c.Path, "none, so the environment is used"), OK,
			english.Plural(len(c.Providers), "provider", "") + ", " + english.Plural(len(c.Profiles), "profile", ""), ""})
	}
	return ok
}

func (d *Doctor) checkProvider(p *roster.Provider) error {
	if check := d.driver(p.Driver).Check; check != nil {
		if err := check(providers.Config{Values: p.Options}); err != nil {
			return p.Origin.Errorf("%w", err)
		}
	}
	layers := slices.Clone(p.Layers)
	for _, profile := range d.Config.Profiles {
		if profile.Provider == p.Name {
			layers = append(layers, profile.Layers...)
		}
	}
	for _, layer := range layers {
		if layer.Route == nil {
			continue
		}
		if err := d.offers(p.Driver, layer.Route.Value.Tunnel); err != nil {
			return layer.Route.Origin.Errorf("%w", err)
		}
	}
	return nil
}

// checkMachines routes the hosts that need no cloud, which shows a loop among their jump hosts.
func (d *Doctor) checkMachines() error {
	inventory, err := d.Config.Resolve(nil)
	if d.Config.Entries != nil {
		inventory, err = d.Config.ResolveEntries(d.Config.Entries)
	}
	if err == nil {
		_, err = inventory.Select("*", nil)
	}
	return err
}

// driver returns the zero Driver for a name that is not known, as in a roster file it may be.
func (d *Doctor) driver(name string) providers.Driver {
	if i := slices.IndexFunc(d.Drivers, func(driver providers.Driver) bool { return driver.Name == name }); i >= 0 {
		return d.Drivers[i]
	}
	return providers.Driver{}
}

// offers returns an error if a tunnel is one of another cloud's.
func (d *Doctor) offers(driver, tunnel string) error {
	var kinds []string
	for _, kind := range d.driver(driver).Tunnels {
		kinds = append(kinds, kind.Name)
	}
	if tunnel == "" || slices.Contains(kinds, tunnel) {
		return nil
	}
	return &providers.Error{
		Message: fmt.Sprintf("%s has no tunnel %s", driver, tunnel), Hint: "set tunnel to " + strings.Join(append(kinds, "none"), " or ") + " for these hosts",
	}
}
