package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/roster"
)

// discover selects from the roster file or the clouds, and leaves failed sources to the caller.
func (a *app) discover(ctx context.Context, q query) (*discover.Result, error) {
	if a.flags.rosterFile != "" {
		return discover.SelectEntries(a.config.Entries, q.Request)
	}
	if err := a.openFleet(ctx); err != nil {
		return nil, err
	}
	return a.fleet.Select(ctx, q.Request)
}

// find is discover for a command that needs a complete answer. It may find no host.
func (a *app) find(ctx context.Context, q query) (*discover.Result, error) {
	result, err := a.discover(ctx, q)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, failure := range result.Failures {
		failures = append(failures, errors.New(escape.Line(failure.String())))
	}
	if len(failures) > 0 && (!a.flags.allowPartial || len(result.Listings) == 0) {
		return nil, withStatus(exitDiscovery, errors.Join(append(failures, errors.New("the inventory is incomplete, so nothing was done"))...))
	}
	for _, failure := range failures {
		// -q must not let part of a fleet pass for all of it.
		a.warnAlways("going on without " + failure.Error())
	}
	a.warnAbout(result.Selection, q)
	return result, nil
}

// findSome returns at least one host, reachable or not.
func (a *app) findSome(ctx context.Context, q query) (*roster.Selection, error) {
	result, err := a.find(ctx, q)
	if err != nil {
		return nil, err
	}
	if len(result.Hosts) == 0 {
		return nil, noHosts(result.Selection, q)
	}
	return result.Selection, nil
}

// findForLogin is findSome for a command that logs in, where one name must not reach into two accounts.
func (a *app) findForLogin(ctx context.Context, q query) ([]*roster.Host, error) {
	q.Users = true
	sel, err := a.findSome(ctx, q)
	if err != nil {
		return nil, err
	}
	if !sel.Ambiguous {
		return sel.Hosts, nil
	}
	lines := []error{fmt.Errorf("%s names hosts in several accounts; name the one you mean, or write '%s and account=*' for all", q.Target, q.Target)}
	for _, h := range sel.Hosts {
		lines = append(lines, fmt.Errorf("  %s in %s", h.Name, cmp.Or(strings.Join(h.Fact("account"), ""), "no account")))
	}
	return nil, errors.Join(lines...)
}

// findOne returns the only host of a target.
func (a *app) findOne(ctx context.Context, q query) (*roster.Host, error) {
	hosts, err := a.findForLogin(ctx, q)
	if err != nil {
		return nil, err
	}
	if len(hosts) > 1 {
		return nil, fmt.Errorf("%q matches %d hosts, and this takes one: %s", q.Target, len(hosts), briefly(namesOf(hosts)))
	}
	return hosts[0], nil
}

func namesOf(hosts []*roster.Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}
