// Package discover asks every source at once, within one deadline, and keeps
// each source's failure apart from the others' answers.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// sourcesAtOnce bounds sockets and memory. The clouds throttle by account and
// region, and each source sends one request at a time.
const sourcesAtOnce = 128

// A Failure is a source that gave no complete answer. With no Region or
// Account, it stands for all of the account or provider.
type Failure struct {
	Source roster.Source
	Err    error
}

func (f Failure) String() string { return fmt.Sprintf("%s: %v", f.Source, f.Err) }

// A Fleet holds the opened accounts of a config's providers.
type Fleet struct {
	timeout  time.Duration
	log      *slog.Logger
	accounts map[roster.Source]providers.Provider // by provider and account
	unopened []Failure
}

// Options are what Open needs beyond the config.
type Options struct {
	Drivers []providers.Driver
	// Timeout bounds each listing, and each look-up of users. Zero is no bound.
	Timeout time.Duration
	Prompt  func(question string) (string, error)
	Log     *slog.Logger
}

// Open opens the config's providers. It fails only for a mistake in the
// config; any other trouble is a failure in each later List.
func Open(ctx context.Context, c *roster.Config, o Options) (*Fleet, error) {
	f := &Fleet{timeout: o.Timeout, log: o.Log, accounts: map[roster.Source]providers.Provider{}}
	for _, p := range c.Providers {
		driver := o.Drivers[slices.IndexFunc(o.Drivers, func(d providers.Driver) bool { return d.Name == p.Driver })]
		accounts, err := driver.Open(ctx, providers.Config{Values: p.Options, Locations: locations(c, p), Prompt: o.Prompt})
		if errors.Is(err, providers.ErrConfig) {
			return nil, p.Origin.Errorf("provider %s: %w", p.Name, err)
		}
		if err != nil {
			f.unopened = append(f.unopened, Failure{roster.Source{Provider: p.Name}, err})
		}
		for _, a := range accounts {
			f.accounts[roster.Source{Provider: p.Name, Account: a.Name}] = a.Provider
		}
	}
	return f, nil
}

func locations(c *roster.Config, p *roster.Provider) []string {
	var all []string
	for _, profile := range c.Profiles {
		if profile.Provider == p.Name && profile.Location != "" {
			all = append(all, profile.Location)
		}
	}
	return all
}

// Provider returns the provider that lists a source. It returns an error if there is none.
func (f *Fleet) Provider(s roster.Source) (providers.Provider, error) {
	s.Region = ""
	if f != nil {
		if p, ok := f.accounts[s]; ok {
			return p, nil
		}
		for _, failure := range f.unopened {
			if failure.Source.Covers(s) {
				return nil, failure.Err
			}
		}
	}
	return nil, fmt.Errorf("%s is not in the config", s)
}

// List lists every source, by the given patterns if there are any. Results are in a fixed order.
func (f *Fleet) List(ctx context.Context, names []string) ([]roster.Listing, []Failure) {
	r := f.newRound(ctx)
	r.failures = slices.Clone(f.unopened)
	var listings []roster.Listing
	list := func(source roster.Source, p providers.Provider) {
		r.start(source, func(ctx context.Context) error {
			began := time.Now()
			instances, err := p.List(ctx, providers.Query{Region: source.Region, Names: names})
			if err != nil {
				return err
			}
			f.log.Debug(fmt.Sprintf("%s: %d instances in %s", source, len(instances), time.Since(began).Round(time.Millisecond)))
			r.locked(func() { listings = append(listings, roster.Listing{Source: source, Instances: instances}) })
			return nil
		})
	}
	for account, p := range f.accounts {
		regional, ok := p.(providers.Regional)
		if !ok {
			list(account, p)
			continue
		}
		r.start(account, func(ctx context.Context) error {
			regions, err := regional.Regions(ctx)
			for _, region := range regions {
				list(roster.Source{Provider: account.Provider, Account: account.Account, Region: region}, p)
			}
			return err
		})
	}
	failures := r.wait()
	slices.SortFunc(listings, func(a, b roster.Listing) int { return CompareSources(a.Source, b.Source) })
	return listings, failures
}

// CompareSources is the order of listings and failures.
func CompareSources(a, b roster.Source) int {
	return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region))
}

// A round is a set of concurrent calls under one deadline.
type round struct {
	ctx     context.Context
	cancel  context.CancelFunc
	timeout time.Duration
	slots   *semaphore.Weighted
	calls   sync.WaitGroup

	mu       sync.Mutex
	failures []Failure
}

func (f *Fleet) newRound(ctx context.Context) *round {
	r := &round{ctx: ctx, cancel: func() {}, timeout: f.timeout, slots: semaphore.NewWeighted(sourcesAtOnce)}
	if f.timeout > 0 {
		r.ctx, r.cancel = context.WithTimeout(ctx, f.timeout)
	}
	return r
}

func (r *round) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// start runs call on its own goroutine. A call may start others.
func (r *round) start(source roster.Source, call func(context.Context) error) {
	r.calls.Go(func() {
		err := r.run(call)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no complete answer within %s; check the network, or raise --discovery-timeout", r.timeout)
		}
		if err != nil {
			r.locked(func() { r.failures = append(r.failures, Failure{source, err}) })
		}
	})
}

func (r *round) run(call func(context.Context) error) (err error) {
	if err := r.slots.Acquire(r.ctx, 1); err != nil {
		return err
	}
	defer r.slots.Release(1)
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return call(r.ctx)
}

func (r *round) wait() []Failure {
	r.calls.Wait()
	r.cancel()
	slices.SortFunc(r.failures, func(a, b Failure) int { return CompareSources(a.Source, b.Source) })
	return r.failures
}
