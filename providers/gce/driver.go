package gce

import (
	"context"
	"slices"

	"github.com/cloudroster/roster/providers"
)

// Driver returns the "gce" driver.
func Driver() providers.Driver {
	return providers.Driver{
		Name: "gce",
		Keys: []providers.Key{
			{Name: "projects", List: true},
			{Name: "project"},
			{Name: "zones", List: true},
			{Name: "endpoint"},
			{Name: "organization"},
			{Name: "folders", List: true},
			{Name: "exclude_accounts", List: true},
			{Name: "exclude_regions", List: true},
			{Name: "service_account_private_key", Path: true},
			{Name: "service_account_email_address"},
			{Name: "drain_margin"},
		},
		Open: func(ctx context.Context, c providers.Config) ([]providers.Account, error) {
			return open(ctx, settingsFrom(c))
		},
		Check:   checkConfig,
		Ambient: hasAmbientCredentials,
		Suggest: suggest,
		Setup:   "gcloud auth application-default login",
		Tunnels: []providers.TunnelKind{{Name: "iap", ByName: true}},
		// An id is a random 64-bit number. No length is reserved for ids, because names often end in a date.
		IDs:     providers.IDShape{Digits: "0123456789", MinLength: 10},
		Filters: canFilter,
		Buckets: &providers.BucketKind{Scheme: "gs", Open: openBucket},
	}
}

// checkConfig validates the settings, and the key file if there is one.
func checkConfig(c providers.Config) error {
	s := settingsFrom(c)
	if err := s.check(); err != nil {
		return err
	}
	if s.KeyFile == "" {
		return nil
	}
	_, err := loadCredentials(s)
	return err
}

func settingsFrom(c providers.Config) settings {
	s := settings{
		Projects: slices.Concat(c.Values["projects"], c.Values["project"]),
		KeyFile:  c.Get("service_account_private_key"),
		Email:    c.Get("service_account_email_address"),
		Endpoint: c.Endpoint(),

		DrainMargin:     c.Get("drain_margin"),
		Organization:    c.Get("organization"),
		Folders:         c.Values["folders"],
		ExcludeAccounts: c.Values["exclude_accounts"],
		ExcludeRegions:  c.Values["exclude_regions"],
	}
	if zones := c.Values["zones"]; len(zones) > 0 {
		s.Zones = slices.Concat(zones, c.Locations)
	}
	return s
}
