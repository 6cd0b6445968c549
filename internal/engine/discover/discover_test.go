package discover

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// A provider lists whatever its function returns for a region.
type provider func(ctx context.Context, region string) ([]providers.Instance, error)

func (provider) Regions(context.Context) ([]string, error) { return []string{"b", "a", "c"}, nil }

func (p provider) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	return p(ctx, q.Region)
}

var regionA = roster.Source{Provider: "p", Account: "acme", Region: "a"}

func newClouds(open func() (providers.Provider, error)) *Clouds {
	return &Clouds{
		Config:  &roster.Config{Providers: []*roster.Provider{{Name: "p", Driver: "d"}}},
		Timeout: time.Minute,
		Log:     slog.New(slog.DiscardHandler),
		Drivers: []providers.Driver{{
			Name: "d",
			Open: func(context.Context, providers.Config) ([]providers.Account, error) {
				p, err := open()
				return []providers.Account{{Name: "acme", Provider: p}}, err
			},
		}},
	}
}

func openClouds(t *testing.T, p providers.Provider) *Clouds {
	c := newClouds(func() (providers.Provider, error) { return p, nil })
	if err := c.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAFailedSourceDoesNotAffectTheOthers(t *testing.T) {
	for want, fail := range map[string]func(context.Context) error{
		"outage":                         func(context.Context) error { return errors.New("outage") },
		"internal error: bug":            func(context.Context) error { panic("bug") },
		"no complete answer within 1m0s": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			clouds := openClouds(t, provider(func(ctx context.Context, region string) ([]providers.Instance, error) {
				if region == "b" {
					return []providers.Instance{{ID: "half"}}, fail(ctx)
				}
				return []providers.Instance{{ID: region}}, nil
			}))
			listings, failures := clouds.List(t.Context(), providers.Query{})
			if len(listings) != 2 || listings[0].Instances[0].ID != "a" || listings[1].Instances[0].ID != "c" {
				t.Errorf("the listings are %v", listings)
			}
			wantPrefix := "provider p, account acme, region b: " + want
			if len(failures) != 1 || !strings.HasPrefix(failures[0].Error(), wantPrefix) {
				t.Errorf("the failures are %v, want %q", failures, want)
			}
		})
	}
}

func TestSourcesAreListedConcurrently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		allStarted := make(chan struct{})
		var waiting atomic.Int32
		clouds := openClouds(t, provider(func(ctx context.Context, _ string) ([]providers.Instance, error) {
			if waiting.Add(1) == 3 {
				close(allStarted)
			}
			select {
			case <-allStarted:
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		}))
		listings, failures := clouds.List(t.Context(), providers.Query{})
		if len(listings) != 3 {
			t.Error(failures)
		}
	})
}

func TestAProviderThatDidNotOpenIsTriedAgain(t *testing.T) {
	cause := errors.New("no credentials")
	c := newClouds(func() (providers.Provider, error) {
		return provider(func(context.Context, string) ([]providers.Instance, error) { return nil, nil }), cause
	})
	for _, wantFailures := range []int{1, 0} {
		err := c.Open(t.Context())
		if _, failures := c.List(t.Context(), providers.Query{}); err != nil || len(failures) != wantFailures {
			t.Errorf("got %v and %v, want %d failures", err, failures, wantFailures)
		}
		cause = nil
	}
	misconfigured := newClouds(func() (providers.Provider, error) { return nil, providers.ErrConfig })
	if err := misconfigured.Open(t.Context()); !errors.Is(err, providers.ErrConfig) {
		t.Errorf("a mistake in the config gave %v", err)
	}
}

type userFinder struct {
	provider
	user string
	err  error
}

func (u userFinder) Users(context.Context, []providers.Instance) (map[string]providers.Login, error) {
	return map[string]providers.Login{"1": {User: u.user}}, u.err
}

func TestFindUsers(t *testing.T) {
	tests := []struct {
		finder       userFinder
		required     bool
		wantUser     string
		wantFailures int
	}{
		{finder: userFinder{user: "ubuntu"}, wantUser: "ubuntu"},
		{finder: userFinder{user: "-oProxyCommand=x"}},
		{finder: userFinder{user: "ubuntu", err: providers.ErrDenied}},
		{finder: userFinder{user: "ubuntu", err: providers.ErrDenied}, required: true, wantFailures: 1},
		{finder: userFinder{user: "ubuntu", err: errors.New("outage")}, wantFailures: 1},
	}
	for _, test := range tests {
		h := &roster.Host{Instance: &providers.Instance{ID: "1"}, Source: regionA}
		failures := openClouds(t, test.finder).FindUsers(t.Context(), []*roster.Host{h}, test.required)
		if h.User() != test.wantUser || len(failures) != test.wantFailures {
			t.Errorf("%+v: got %q and %v", test, h.User(), failures)
		}
	}
}

func TestADriverMayKeepTheContextThatItWasOpenedWith(t *testing.T) {
	var kept context.Context
	c := newClouds(nil)
	c.Drivers[0].Open = func(ctx context.Context, _ providers.Config) ([]providers.Account, error) {
		kept = ctx
		return nil, nil
	}
	if err := c.Open(t.Context()); err != nil || kept.Err() != nil {
		t.Errorf("got %v, and the context has %v", err, kept.Err())
	}
}
