// Package discover asks every source at once, within one deadline, and keeps
// each source's failure apart from the others' answers.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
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
	// AllowPartial keeps what a source found even if some of its regions failed.
	AllowPartial bool
	Prompt       func(question string) (string, error)
	Log          *slog.Logger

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
		c.opened = map[string]bool{}
		c.accounts = map[roster.Source]providers.Account{}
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
	// A driver may ask a metadata server, which can stall. The time that the user takes over a prompt does not count.
	// Only the timer cancels, because a driver may keep the context for its credentials.
	ctx, cancel := context.WithCancelCause(ctx)
	timeout := cmp.Or(c.Timeout, math.MaxInt64)
	timer := time.AfterFunc(timeout, func() { cancel(timedOut(timeout)) })
	defer timer.Stop()
	config := providers.Config{Values: p.Options, Locations: locations}
	if c.Prompt != nil {
		config.Prompt = func(question string) (string, error) {
			timer.Stop()
			defer timer.Reset(timeout)
			return c.Prompt(question)
		}
	}
	accounts, err := c.Drivers[i].Open(ctx, config)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return accounts, nil
}

// Account returns the opened account that a source belongs to.
func (c *Clouds) Account(s roster.Source) (providers.Account, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Region = ""
	if account, ok := c.accounts[s]; ok {
		return account, nil
	}
	if directory, ok := c.accounts[roster.Source{Provider: s.Provider}].Provider.(providers.Directory); ok {
		return directory.Account(s.Account)
	}
	for _, failure := range c.unopened {
		if failure.Source.Covers(s) {
			return providers.Account{}, failure.Err
		}
	}
	return providers.Account{}, fmt.Errorf("%s is not in the config", s)
}
