package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// This file has what a fleet needs only if several checkouts, or several machines, share its state.

func (f *Fleet) isNamed() bool { return f.options.Name != "" || f.config.Name.ByPath != nil }

// inBucket returns the store that keeps the fleet's shared records in the bucket of the option State.
func (f *Fleet) inBucket(local *store.Store) (*store.Store, error) {
	url, err := backend.ParseURL(f.options.State)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	if !f.isNamed() {
		return nil, errors.New("a state in a bucket needs a name for the fleet, because each user's config " +
			"has another path; add a line such as \"name: shop\" to the config")
	}
	hasScheme := func(d providers.Driver) bool { return d.Buckets != nil && d.Buckets.Scheme == url.Scheme }
	i := slices.IndexFunc(f.options.Drivers, hasScheme)
	if i < 0 {
		return nil, fmt.Errorf("state: there is no driver for buckets whose URL starts with %s://", url.Scheme)
	}
	return local.InBucket(&backend.Bucket{URL: url, Kind: *f.options.Drivers[i].Buckets, Prompt: f.options.Prompt}), nil
}

func (f *Fleet) checkout() spec.Checkout {
	return spec.Checkout{Fleet: f.store.Fleet().Name, Site: f.store.Site(), Dir: f.config.Dir}
}

// Localize makes the stored spec of one of the fleet's runs refer to the files of this checkout,
// if the run began in another.
func (f *Fleet) Localize(s *spec.Spec) error {
	if !f.isNamed() {
		return nil
	}
	return s.MoveTo(f.checkout())
}

// A HookElsewhere is a hook that a run began on another machine, and that nobody saw end.
// This process cannot wait for it, and an old hook could put a host back in service in the middle of new work.
type HookElsewhere struct {
	Host, Run, Machine string
	// Stage is "before" or "after".
	Stage string

	name, site string
}

func (h HookElsewhere) is(o claims.Outage) bool { return h.name == o.Hook && h.site == o.HookSite }

// HooksElsewhere returns such hooks for the hosts of a rollout. resume is nil for a new run.
func (f *Fleet) HooksElsewhere(hosts []*roster.Host, resume *Resumption) (hooks []HookElsewhere, _ error) {
	if !f.store.IsShared() {
		return nil, nil
	}
	d, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	takesOver := resume != nil && resume.takesOver
	if takesOver {
		f.claims.Refresh(d)
	}
	selected := byIdentity(hosts)
	for _, h := range d.Hosts {
		isLeft := !h.Working || takesOver && h.Run == resume.ID
		if machine := f.claims.HookMachine(h.Outage); machine != "" && isLeft && selected[h.Identity] != nil {
			hooks = append(hooks, HookElsewhere{
				Host:    h.Name,
				Run:     h.Run,
				Machine: machine,
				Stage:   string(h.Stage),
				name:    h.Hook,
				site:    h.HookSite,
			})
		}
	}
	return hooks, nil
}
