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

func cloudsOf(open func() (providers.Provider, error)) *Clouds {
	return &Clouds{
		Config: &roster.Config{Providers: []*roster.Provider{{Name: "p", Driver: "d"}}}, Timeout: time.Minute, Log: slog.New(slog.DiscardHandler),
		Drivers: []providers.Driver{{Name: "d", Open: func(context.Context, providers.Config) ([]providers.Account, error) {
			p, err := open()
			return []providers.Account{{Name: "acme", Provider: p}}, err
		}}},
	}
}

func opened(t *testing.T, p providers.Provider) *Clouds {
	c := cloudsOf(func() (providers.Provider, error) { return p, nil })
	if err := c.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOneSourcesTroubleLeavesTheOthersAnswers(t *testing.T) {
	for want, trouble := range map[string]func(context.Context) error{
		"outage":                         func(context.Context) error { return errors.New("outage") },
		"internal error: bug":            func(context.Context) error { panic("bug") },
		"no complete answer within 1m0s": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			listings, failures := opened(t, provider(func(ctx context.Context, region string) ([]providers.Instance, error) {
				if region == "b" {
					return []providers.Instance{{ID: "half"}}, trouble(ctx)
				}
				return []providers.Instance{{ID: region}}, nil
			})).List(t.Context(), providers.Query{})
			if len(listings) != 2 || listings[0].Instances[0].ID != "a" || listings[1].Instances[0].ID != "c" {
				t.Errorf("the listings are %v", listings)
			}
			if len(failures) != 1 || !strings.HasPrefix(failures[0].Error(), "provider p, account acme, region b: "+want) {
				t.Errorf("the failures are %v, want %q", failures, want)
			}
		})
	}
}

func TestSourcesAreAskedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		everyone := make(chan struct{})
		var waiting atomic.Int32
		listings, failures := opened(t, provider(func(ctx context.Context, _ string) ([]providers.Instance, error) {
			if waiting.Add(1) == 3 {
				close(everyone)
			}
			select {
			case <-everyone:
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		})).List(t.Context(), providers.Query{})
		if len(listings) != 3 {
			t.Error(failures)
		}
	})
}

func TestAProviderThatDidNotOpenIsTriedAgain(t *testing.T) {
	cause := errors.New("no credentials")
	c := cloudsOf(func() (providers.Provider, error) {
		return provider(func(context.Context, string) ([]providers.Instance, error) { return nil, nil }), cause
	})
	for _, wantFailures := range []int{1, 0} {
		err := c.Open(t.Context())
		if _, failures := c.List(t.Context(), providers.Query{}); err != nil || len(failures) != wantFailures {
			t.Errorf("got %v and %v, want %d failures", err, failures, wantFailures)
		}
		cause = nil
	}
	mistaken := cloudsOf(func() (providers.Provider, error) { return nil, providers.ErrConfig })
	if err := mistaken.Open(t.Context()); !errors.Is(err, providers.ErrConfig) {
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
	for _, c := range []struct {
		finder   userFinder
		want     string
		failures int
	}{
		{userFinder{user: "ubuntu"}, "ubuntu", 0}, {userFinder{user: "-oProxyCommand=x"}, "", 0},
		{userFinder{user: "ubuntu", err: providers.ErrDenied}, "", 0}, {userFinder{user: "ubuntu", err: errors.New("outage")}, "", 1},
	} {
		h := &roster.Host{Instance: &providers.Instance{ID: "1"}, Source: roster.Source{Provider: "p", Account: "acme", Region: "a"}}
		if failures := opened(t, c.finder).FindUsers(t.Context(), []*roster.Host{h}, false); h.User() != c.want || len(failures) != c.failures {
			t.Errorf("%+v: got %q and %v", c.finder, h.User(), failures)
		}
	}
}

func TestADriverMayKeepTheContextThatItWasOpenedWith(t *testing.T) {
	var kept context.Context
	c := cloudsOf(nil)
	c.Drivers[0].Open = func(ctx context.Context, _ providers.Config) ([]providers.Account, error) {
		kept = ctx
		return nil, nil
	}
	if err := c.Open(t.Context()); err != nil || kept.Err() != nil {
		t.Errorf("got %v, and the context has %v", err, kept.Err())
	}
}
