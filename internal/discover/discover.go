// Package discover asks every source at once, within one deadline, and keeps
// each source's failure apart from the others' answers.
package discover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Clouds holds the accounts of a config's providers. Set its fields, and then
// call Open. It is safe for concurrent use.
type Clouds struct {
	Config  *roster.Config
	Drivers []providers.Driver
	// Timeout bounds each listing, and each look-up of users. Zero is no bound.
	Timeout time.Duration
	Prompt  func(question string) (string, error)
	Log     *slog.Logger

	mu       sync.Mutex
	opened   map[string]bool // by provider
	accounts map[roster.Source]providers.Account
	unopened []roster.Failure
}

// Open opens the providers that are not open yet. It fails only for a mistake in
// the config. Any other trouble becomes a failure in List, until Open is called again.
func (c *Clouds) Open(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened == nil {
		c.opened, c.accounts = map[string]bool{}, map[roster.Source]providers.Account{}
	}
	var unopened []roster.Failure
	for _, p := range c.Config.Providers {
		if c.opened[p.Name] {
			continue
		}
		accounts, err := c.open(ctx, p)
		if errors.Is(err, providers.ErrConfig) {
			return p.Origin.Errorf("provider %s: %w", p.Name, err)
		}
		if err != nil {
			unopened = append(unopened, roster.Failure{Source: roster.Source{Provider: p.Name}, Err: err})
			continue
		}
		c.opened[p.Name] = true
		for _, a := range accounts {
			c.accounts[roster.Source{Provider: p.Name, Account: a.Name}] = a
		}
	}
	c.unopened = unopened // not before now, since a concurrent List must see every provider's accounts or its failure
	return nil
}

func (c *Clouds) open(ctx context.Context, p *roster.Provider) ([]providers.Account, error) {
	i := slices.IndexFunc(c.Drivers, func(d providers.Driver) bool { return d.Name == p.Driver })
	if i < 0 {
		return nil, &providers.Error{Message: fmt.Sprintf("there is no driver %q", p.Driver), Kind: providers.ErrConfig}
	}
	var locations []string
	for _, profile := range c.Config.Profiles {
		if profile.Provider == p.Name && profile.Location != "" {
			locations = append(locations, profile.Location)
		}
	}
	return c.Drivers[i].Open(ctx, providers.Config{Values: p.Options, Locations: locations, Prompt: c.Prompt})
}

// Account returns the opened account that a source belongs to.
func (c *Clouds) Account(s roster.Source) (providers.Account, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Region = ""
	if account, ok := c.accounts[s]; ok {
		return account, nil
	}
	for _, failure := range c.unopened {
		if failure.Source.Covers(s) {
			return providers.Account{}, failure.Err
		}
	}
	return providers.Account{}, fmt.Errorf("%s is not in the config", s)
}

// List lists every source, by the given name patterns if there are any. Results are sorted by source.
func (c *Clouds) List(ctx context.Context, names []string) ([]roster.Listing, []roster.Failure) {
	r := c.newRound(ctx)
	c.mu.Lock()
	accounts := maps.Clone(c.accounts)
	r.failures = slices.Clone(c.unopened)
	c.mu.Unlock()

	var listings []roster.Listing
	list := func(source roster.Source, p providers.Provider) {
		r.start(source, func(ctx context.Context) error {
			began := time.Now()
			instances, err := p.List(ctx, providers.Query{Region: source.Region, Names: names})
			if err != nil {
				return err
			}
			c.Log.Debug(fmt.Sprintf("%s: %d instances in %s", source, len(instances), time.Since(began).Round(time.Millisecond)))
			r.locked(func() { listings = append(listings, roster.Listing{Source: source, Instances: instances}) })
			return nil
		})
	}
	for source, account := range accounts {
		regional, ok := account.Provider.(providers.Regional)
		if !ok {
			list(source, account.Provider)
			continue
		}
		r.start(source, func(ctx context.Context) error {
			regions, err := regional.Regions(ctx)
			for _, region := range regions {
				list(roster.Source{Provider: source.Provider, Account: source.Account, Region: region}, account.Provider)
			}
			return err
		})
	}
	failures := r.wait()
	slices.SortFunc(listings, func(a, b roster.Listing) int { return a.Source.Compare(b.Source) })
	return listings, failures
}
