package discover

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// List lists every source. The query may narrow that; its Region is not read. Results are sorted by source.
func (c *Clouds) List(ctx context.Context, q providers.Query) ([]roster.Listing, []roster.Failure) {
	l := &lister{Clouds: c, round: c.newRound(ctx), query: q}
	c.mu.Lock()
	accounts := maps.Clone(c.accounts)
	l.failures = slices.Clone(c.unopened)
	c.mu.Unlock()
	for source, account := range accounts {
		l.visit(source, account.Provider)
	}
	return l.results()
}

// Extend returns the listings with what another query finds in their sources. A source that fails now is dropped.
func (c *Clouds) Extend(ctx context.Context, listings []roster.Listing, q providers.Query) ([]roster.Listing, []roster.Failure) {
	l := &lister{Clouds: c, round: c.newRound(ctx), query: q}
	for _, earlier := range listings {
		l.start(earlier.Source, func(ctx context.Context) error {
			account, err := c.Account(earlier.Source)
			if err != nil {
				return err
			}
			return l.list(ctx, earlier, account.Provider)
		})
	}
	return l.results()
}

// A lister is one call of List or Extend.
type lister struct {
	*Clouds
	*round
	query    providers.Query
	listings []roster.Listing
}

func (l *lister) results() ([]roster.Listing, []roster.Failure) {
	failures := l.wait()
	slices.SortFunc(l.listings, func(a, b roster.Listing) int { return a.Source.Compare(b.Source) })
	return l.listings, failures
}

// visit lists a directory by its accounts, and an account by its regions if it has any.
func (l *lister) visit(source roster.Source, p providers.Provider) {
	l.start(source, func(ctx context.Context) error {
		if directory, ok := p.(providers.Directory); ok {
			accounts, err := directory.Accounts(ctx)
			for _, a := range accounts {
				l.visit(roster.Source{Provider: source.Provider, Account: a.Name}, a.Provider)
			}
			return err
		}
		if regional, ok := p.(providers.Regional); ok && source.Region == "" {
			regions, err := regional.Regions(ctx)
			for _, region := range regions {
				l.visit(roster.Source{Provider: source.Provider, Account: source.Account, Region: region}, p)
			}
			return err
		}
		return l.list(ctx, roster.Listing{Source: source}, p)
	})
}

// list asks one source, and adds its answer to what is known of it.
func (l *lister) list(ctx context.Context, known roster.Listing, p providers.Provider) error {
	began, source, q := time.Now(), known.Source, l.query
	q.Region = source.Region
	instances, err := p.List(ctx, q)
	if partial, ok := errors.AsType[*providers.PartialError](err); ok && l.AllowPartial {
		for region, err := range partial.Regions {
			l.fail(roster.Source{Provider: source.Provider, Account: source.Account, Region: region}, err)
		}
		instances, err = partial.Instances, nil
	}
	if err != nil {
		return err
	}
	l.Log.Debug(fmt.Sprintf("%s: %d instances in %s", source, len(instances), time.Since(began).Round(time.Millisecond)))
	known.Instances = merged(known.Instances, instances)
	l.locked(func() { l.listings = append(l.listings, known) })
	return nil
}

// merged returns each instance once, as it was seen last.
func merged(earlier, later []providers.Instance) []providers.Instance {
	if len(earlier) == 0 {
		return later
	}
	type key struct{ id, zone string }
	seen := make(map[key]bool, len(later))
	for _, in := range later {
		seen[key{in.ID, in.Zone}] = true
	}
	return append(slices.DeleteFunc(slices.Clone(earlier), func(in providers.Instance) bool { return seen[key{in.ID, in.Zone}] }), later...)
}
