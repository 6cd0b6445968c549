package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// An account holds the listings and failures of one cloud account. If its source has no Account and it has no
// listing, it stands for a provider whose accounts could not be listed.
type account struct {
	source   roster.Source
	listings []roster.Listing
	failures []roster.Failure
	// hosts are the account's selected instances and bastions.
	hosts []*roster.Host
}

// checkClouds checks each account, and returns the target's hosts.
func (d *Doctor) checkClouds(ctx context.Context) []*roster.Host {
	found, err := d.Fleet.List(ctx, fleet.Query{
		Target:   d.Target,
		Whole:    true,
		WarnOnly: true,
		Quiet:    true,
		// With a fallback, List returns a failed source in Failures and not as an error.
		Fallback: func(roster.Source) []roster.Listing { return nil },
	})
	if err != nil {
		if ctx.Err() == nil {
			d.Report(NewCheck("config", "", "", err, fixLine))
		}
		return nil
	}
	checkConcurrently(ctx, d, accountsOf(found), func(a *account) []Check { return d.checkAccount(ctx, a) })
	d.checkExclusions(found)
	// Finding no host is a failure only if there are routes to check, and no failed source could explain it.
	needsHosts := d.Routes && len(found.Failures) == 0
	if _, err := found.ForLogin(); err != nil && (needsHosts || len(found.Hosts) > 0) {
		d.Report(NewCheck("hosts", d.Target, "", err, "see roster ls, and roster explain NAME"))
		return nil
	}
	c := passed("hosts", d.Target, english.Plural(len(found.Hosts), "host", ""))
	switch {
	case len(found.Failures) > 0:
		c.Status = Skipped
		c.Detail = "the listing is incomplete, with " + c.Detail
	case len(found.Hosts) == 0:
		c.Status = Warning
		c.Fix = "check which accounts and regions the providers name or exclude, and their only"
	}
	d.Report(c)
	return found.Hosts
}

// checkExclusions looks for mistyped exclusions in the doctor's own target, and in every target in the config folder.
func (d *Doctor) checkExclusions(found *fleet.Found) {
	typed := roster.Rule{Target: roster.Setting[string]{Value: d.Target}, Strict: true}
	rules := slices.Concat([]roster.Rule{typed}, d.Config.Rules(), d.Config.GroupRules(), d.folderRules)
	if err := found.Check(rules...); err != nil {
		d.Report(NewCheck("targets", "", "", err, "correct that target"))
	}
}

// accountsOf groups the listings, failures and hosts that were found by their account.
func accountsOf(found *fleet.Found) []*account {
	accounts := map[roster.Source]*account{}
	accountOf := func(s roster.Source) *account {
		s.Region = ""
		if accounts[s] == nil {
			accounts[s] = &account{source: s}
		}
		return accounts[s]
	}
	for _, listing := range found.Listings {
		a := accountOf(listing.Source)
		a.listings = append(a.listings, listing)
	}
	for _, failure := range found.Failures {
		a := accountOf(failure.Source)
		a.failures = append(a.failures, failure)
	}
	for _, h := range roster.WithJumps(found.Hosts) {
		a := accounts[roster.Source{Provider: h.Source.Provider, Account: h.Source.Account}]
		if a != nil && h.Instance != nil {
			a.hosts = append(a.hosts, h)
		}
	}
	return slices.SortedFunc(maps.Values(accounts), func(a, b *account) int { return a.source.Compare(b.source) })
}

// checkAccount checks an account's listing, and each optional call that its provider supports and its hosts need.
func (d *Doctor) checkAccount(ctx context.Context, a *account) (checks []Check) {
	subject := a.source.String()
	if a.source.Account == "" && len(a.listings) == 0 {
		return []Check{NewCheck("accounts", subject, "", a.failures[0].Err, fixNetwork)}
	}
	ctx, cancel := prompting.WithTimeout(ctx, d.Timeout)
	defer cancel()
	provider, _ := d.Fleet.Provider(&roster.Host{Source: a.source}) // the listing has already opened it
	if p, ok := provider.(providers.Identifier); ok {
		identity, err := p.Identity(ctx)
		c := NewCheck("identity", subject, identity, err, fixNetwork)
		if err != nil && len(a.listings) == 0 { // every other check would fail in the same way
			return []Check{c}
		}
		if err != nil { // the listing shows that the credentials work, and only doctor needs this call
			c.Status = Warning
		}
		checks = append(checks, c)
	}
	checks = append(checks, a.checkListing()...)
	if p, ok := provider.(providers.UserFinder); ok {
		checks = append(checks, a.checkUsers(ctx, p)...)
	}
	if p, ok := provider.(providers.HostKeyPublisher); ok && d.HostKeys == hostkey.Strict && len(a.hosts) > 0 {
		_, err := p.HostKeys(ctx, *a.hosts[0].Instance)
		checks = append(checks, NewCheck("host keys", subject, "the published ones can be read", err, fixNetwork))
	}
	if p, ok := provider.(providers.Drainer); ok {
		checks = append(checks, d.checkDrain(ctx, a, p)...)
	}
	usesKeyPush := slices.ContainsFunc(a.hosts, func(h *roster.Host) bool { return h.InstanceConnect })
	if _, ok := provider.(providers.KeyPusher); ok && usesKeyPush {
		const detail = "only a push shows whether instance_connect is allowed; roster ping makes one"
		checks = append(checks, skipped("key push", subject, detail))
	}
	return checks
}

// checkListing returns one check for each distinct error among the account's regions, and one for the regions that
// answered.
func (a *account) checkListing() (checks []Check) {
	for _, group := range groupBy(a.failures, func(f roster.Failure) string { return f.Err.Error() }) {
		source := group[0].Source
		for _, f := range group[1:] {
			source.Region += ", " + f.Source.Region
		}
		checks = append(checks, NewCheck("listing", source.String(), "", group[0].Err, fixNetwork))
	}
	if len(a.listings) == 0 {
		return checks
	}
	instances := 0
	for _, listing := range a.listings {
		instances += len(listing.Instances)
	}
	detail := english.Plural(instances, "instance", "")
	if a.listings[0].Source.Region != "" {
		detail += " in " + english.Plural(len(a.listings), "region", "")
	}
	return append(checks, passed("listing", a.source.String(), detail))
}

// checkUsers asks the cloud for the login user of each host that has none configured.
// It also sets those users on the hosts, for the later checks that log in.
func (a *account) checkUsers(ctx context.Context, finder providers.UserFinder) []Check {
	asked := withoutUser(a.hosts)
	if len(asked) == 0 {
		return nil
	}
	for _, hosts := range groupBy(asked, func(h *roster.Host) roster.Source { return h.Source }) {
		var instances []providers.Instance
		for _, h := range hosts {
			instances = append(instances, *h.Instance)
		}
		logins, err := finder.Users(ctx, instances)
		if err != nil {
			c := NewCheck("users", a.source.String(), "", err, fixNetwork)
			c.Fix += ", or set ssh_username"
			return []Check{c}
		}
		for _, h := range hosts {
			if login := logins[h.Instance.ID]; netname.IsUser(login.User) {
				h.Instance.Login = login
			}
		}
	}
	if unknown := withoutUser(asked); len(unknown) > 0 {
		const detail = "the cloud implies no login user, so your local user name is tried"
		return []Check{warning("users", shortNames(unknown), detail, "set ssh_username")}
	}
	return []Check{passed("users", a.source.String(), "the cloud gives each host's login user")}
}

// withoutUser returns the usable hosts that have no login user.
func withoutUser(hosts []*roster.Host) []*roster.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *roster.Host) bool {
		return h.User() != "" || h.Problem != ""
	})
}
