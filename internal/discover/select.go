package discover

import (
	"context"
	"slices"

	"github.com/cloudroster/roster/roster"
)

// A Request asks for the hosts of a target.
type Request struct {
	Config *roster.Config
	Target string
	Sets   roster.Sets
	// Keep, if set, narrows the selection further.
	Keep func(*roster.Host) bool
	// Users asks the cloud for the login of hosts that have none configured.
	Users bool
	// Whole lists everything even where the target's names would do.
	Whole bool
	// Substitute, if set, returns listings that stand in for a failed source.
	Substitute func(failed roster.Source) []roster.Listing
}

// A Result is a selection, and what it was made from. It is complete only if there are no Failures.
type Result struct {
	*roster.Selection
	Inventory *roster.Inventory
	// Listings are the live answers, without substitutes.
	Listings []roster.Listing
	Failures []Failure
}

// Select lists the clouds and selects from them.
func (f *Fleet) Select(ctx context.Context, req Request) (*Result, error) {
	var names []string
	if !req.Whole {
		names = req.Config.CloudNames(req.Target)
	}
	result := new(Result)
	result.Listings, result.Failures = f.List(ctx, names)
	asked := map[string]bool{}
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := result.resolve(req); err != nil {
			return nil, err
		}
		if names != nil && result.NeedsWholeFleet() {
			req.Whole = true
			return f.Select(ctx, req)
		}
		if !req.Users {
			return result, nil
		}
		failures := f.findUsers(ctx, roster.WithJumps(result.Hosts), func(h *roster.Host) bool {
			first := !asked[h.Key()] && !result.Failed(h.Source)
			asked[h.Key()] = true
			return first
		})
		if len(failures) == 0 {
			return result, nil
		}
		// Without those sources, names and routes may come out differently.
		result.Failures = append(result.Failures, failures...)
		result.Listings = slices.DeleteFunc(result.Listings, func(l roster.Listing) bool { return result.Failed(l.Source) })
	}
}

// Failed reports whether a source is among the failures.
func (r *Result) Failed(s roster.Source) bool {
	return slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.Source.Covers(s) })
}

func (r *Result) resolve(req Request) (err error) {
	listings := slices.Clone(r.Listings)
	if req.Substitute != nil {
		for _, failure := range r.Failures {
			listings = append(listings, req.Substitute(failure.Source)...)
		}
		slices.SortFunc(listings, func(a, b roster.Listing) int { return CompareSources(a.Source, b.Source) })
	}
	if r.Inventory, err = req.Config.Resolve(listings); err != nil {
		return err
	}
	return r.selectHosts(req)
}

func (r *Result) selectHosts(req Request) (err error) {
	if r.Selection, err = r.Inventory.Select(req.Target, req.Sets); err == nil && req.Keep != nil {
		r.Hosts = slices.DeleteFunc(r.Hosts, func(h *roster.Host) bool { return !req.Keep(h) })
		r.Ambiguous = r.Ambiguous && slices.ContainsFunc(r.Hosts, func(h *roster.Host) bool {
			return !slices.Equal(h.Fact("account"), r.Hosts[0].Fact("account"))
		})
	}
	return err
}

// SelectEntries is Select for the entries of a roster file, with no cloud.
func SelectEntries(entries []*roster.Entry, req Request) (*Result, error) {
	inventory, err := req.Config.ResolveEntries(entries)
	if err != nil {
		return nil, err
	}
	result := &Result{Inventory: inventory}
	return result, result.selectHosts(req)
}
