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

// List lists every source, by the given name patterns if there are any. Results are sorted by source.
func (c *Clouds) List(ctx context.Context, names []string) ([]roster.Listing, []roster.Failure) {
	l := &lister{Clouds: c, round: c.newRound(ctx), names: names}
	c.mu.Lock()
	accounts := maps.Clone(c.accounts)
	l.failures = slices.Clone(c.unopened)
	c.mu.Unlock()
	for source, account := range accounts {
		l.visit(source, account.Provider)
	}
	failures := l.wait()
	slices.SortFunc(l.listings, func(a, b roster.Listing) int { return a.Source.Compare(b.Source) })
	return l.listings, failures
}

// A lister is one call of List.
type lister struct {
	*Clouds
	*round
	names    []string
	listings []roster.Listing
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
		return l.list(ctx, source, p)
	})
}

func (l *lister) list(ctx context.Context, source roster.Source, p providers.Provider) error {
	began := time.Now()
	instances, err := p.List(ctx, providers.Query{Region: source.Region, Names: l.names})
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
	l.locked(func() { l.listings = append(l.listings, roster.Listing{Source: source, Instances: instances}) })
	return nil
}
