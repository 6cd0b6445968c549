package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"golang.org/x/sync/errgroup"
)

// List sends the queries to every source at once, and returns what any of them finds.
// Their Region is not read. Results are sorted by source.
func (c *Clouds) List(ctx context.Context, queries ...providers.Query) ([]roster.Listing, []roster.Failure) {
	l := &lister{Clouds: c, round: c.newRound(ctx), queries: queries}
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
	l := &lister{Clouds: c, round: c.newRound(ctx), queries: []providers.Query{q}}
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

// Again asks a source for some of its instances once more. The answer may hold others too.
func (c *Clouds) Again(ctx context.Context, source roster.Source, instances []*providers.Instance) ([]providers.Instance, error) {
	var ids, names []string
	for _, in := range instances {
		ids = append(ids, in.ID)
		names = append(names, cmp.Or(notInPatterns.ReplaceAllString(in.Name, "*"), "*"))
	}
	query := providers.Query{Names: names}
	filtersByID := func(d providers.Driver) bool {
		return d.Name == instances[0].Driver && d.Filters != nil && d.Filters("instance_id")
	}
	if slices.ContainsFunc(c.Drivers, filtersByID) {
		query = providers.Query{Facts: map[string][]string{"instance_id": ids}}
	}
	listings, failures := c.Extend(ctx, []roster.Listing{{Source: source}}, query)
	if len(listings) == 0 {
		return nil, failures[0]
	}
	return listings[0].Instances, nil
}

// notInPatterns matches the text that [providers.Query] does not allow in a name.
var notInPatterns = regexp.MustCompile(`[^\w.]+`)

// A lister is one call of List or Extend.
type lister struct {
	*Clouds
	*round
	queries  []providers.Query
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
		return l.list(ctx, roster.Listing{Source: source, Asked: time.Now()}, p)
	})
}

// list asks one source, and adds its answers to what is known of it.
func (l *lister) list(ctx context.Context, known roster.Listing, p providers.Provider) error {
	answers := make([][]providers.Instance, len(l.queries))
	var others errgroup.Group
	for i := 1; i < len(l.queries); i++ {
		others.Go(func() (err error) {
			answers[i], err = l.ask(ctx, known.Source, p, l.queries[i])
			return err
		})
	}
	var err error
	answers[0], err = l.ask(ctx, known.Source, p, l.queries[0])
	if err := cmp.Or(err, others.Wait()); err != nil {
		return err
	}
	for _, instances := range answers {
		known.Instances = merged(known.Instances, instances)
	}
	l.locked(func() { l.listings = append(l.listings, known) })
	return nil
}

func (l *lister) ask(ctx context.Context, source roster.Source, p providers.Provider, q providers.Query) ([]providers.Instance, error) {
	began := time.Now()
	q.Region = source.Region
	instances, err := p.List(ctx, q)
	if partial, ok := errors.AsType[*providers.PartialError](err); ok && l.AllowPartial {
		for region, err := range partial.Regions {
			l.fail(roster.Source{Provider: source.Provider, Account: source.Account, Region: region}, err)
		}
		instances = partial.Instances
		err = nil
	}
	if err == nil {
		l.Log.Debug(fmt.Sprintf("%s: %d instances in %s", source, len(instances), time.Since(began).Round(time.Millisecond)))
	}
	return instances, err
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
