package gce

import (
	"cmp"
	"context"
	"slices"

	"github.com/cloudroster/roster/providers"
)

// Driver returns the "gce" driver.
func Driver() providers.Driver {
	return providers.Driver{
		Name: "gce",
		Keys: []providers.Key{
			{Name: "projects", List: true}, {Name: "project"}, {Name: "zones", List: true}, {Name: "endpoint"},
			{Name: "organization"}, {Name: "folders", List: true}, {Name: "exclude_accounts", List: true}, {Name: "exclude_regions", List: true},
			{Name: "service_account_private_key", Path: true}, {Name: "service_account_email_address"},
		},
		Open: func(ctx context.Context, c providers.Config) ([]providers.Account, error) {
			return open(ctx, settingsFrom(c))
		},
		Check: func(c providers.Config) (err error) {
			o := settingsFrom(c)
			if o.KeyFile != "" {
				_, err = loadCredentials(o)
			}
			return cmp.Or(o.check(), err)
		},
		Ambient: ambient,
		Suggest: suggest,
		Setup:   "gcloud auth application-default login",
		Tunnels: []providers.TunnelKind{{Name: "iap", ByName: true}},
		// An id is a random 64-bit number. None is reserved, because names often end in a date.
		IDs:     providers.IDShape{Digits: "0123456789", MinLength: 10},
		Filters: canFilter,
	}
}

func settingsFrom(c providers.Config) settings {
	o := settings{
		Projects: slices.Concat(c.Values["projects"], c.Values["project"]),
		KeyFile:  c.Get("service_account_private_key"),
		Email:    c.Get("service_account_email_address"),
		Endpoint: c.Endpoint(),

		Organization:    c.Get("organization"),
		Folders:         c.Values["folders"],
		ExcludeAccounts: c.Values["exclude_accounts"],
		ExcludeRegions:  c.Values["exclude_regions"],
	}
	if zones := c.Values["zones"]; len(zones) > 0 {
		o.Zones = slices.Concat(zones, c.Locations)
	}
	return o
}
