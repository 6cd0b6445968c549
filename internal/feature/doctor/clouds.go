package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// An account holds the listings and failures of one cloud account. If it has no Account and no
// listing, it stands for a provider whose accounts could not be listed.
type account struct {
	roster.Source
	listings []roster.Listing
	failures []roster.Failure
	// hosts are the selected ones, and their jump hosts.
	hosts []*roster.Host
}

// checkClouds checks each account, and returns the target's hosts.
func (d *Doctor) checkClouds(ctx context.Context) []*roster.Host {
	// With a fallback that gives nothing, a source that fails is no error.
	found, err := d.Fleet.List(ctx, fleet.Query{Target: d.Target, Whole: true, WarnOnly: true, Quiet: true, Fallback: func(roster.Source) []roster.Listing { return nil }})
	if err != nil {
		if ctx.Err() == nil {
			d.Report(Verdict("config", "", "", err, "correct that line"))
		}
		return nil
	}
	each(ctx, d, accountsOf(found), func(a *account) []Check { return d.checkAccount(ctx, a) })
	d.checkExclusions(found)
	if _, err := found.ForLogin(); err != nil && (d.Routes && len(found.Failures) == 0 || len(found.Hosts) > 0) {
		d.Report(Verdict("hosts", d.Target, "", err, "see roster ls, and roster explain NAME"))
		return nil
	}
	c := Check{"hosts", d.Target, OK, english.Plural(len(found.Hosts), "host", ""), ""}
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

// checkExclusions checks every target that the config and its folder hold, and the one that was typed.
func (d *Doctor) checkExclusions(found *fleet.Found) {
	typed := roster.Rule{Target: roster.Setting[string]{Value: d.Target}, Strict: true}
	rules := slices.Concat([]roster.Rule{typed}, d.Config.Rules(), d.Config.GroupRules(), d.folderRules)
	if err := found.Check(rules...); err != nil {
		d.Report(Verdict("targets", "", "", err, "correct that target"))
	}
}

func accountsOf(found *fleet.Found) []*account {
	accounts := map[roster.Source]*account{}
	of := func(s roster.Source) *account {
		s.Region = ""
		accounts[s] = cmp.Or(accounts[s], &account{Source: s})
		return accounts[s]
	}
	for _, l := range found.Listings {
		of(l.Source).listings = append(of(l.Source).listings, l)
	}
	for _, f := range found.Failures {
		of(f.Source).failures = append(of(f.Source).failures, f)
	}
	for _, h := range roster.WithJumps(found.Hosts) {
		if a := accounts[roster.Source{Provider: h.Source.Provider, Account: h.Source.Account}]; a != nil && h.Instance != nil {
			a.hosts = append(a.hosts, h)
		}
	}
	return slices.SortedFunc(maps.Values(accounts), func(a, b *account) int { return a.Compare(b.Source) })
}

const tryAgain = "check the network and endpoint, and try again"

func (d *Doctor) checkAccount(ctx context.Context, a *account) (checks []Check) {
	if a.Account == "" && len(a.listings) == 0 {
		return []Check{Verdict("accounts", a.String(), "", a.failures[0].Err, tryAgain)}
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	provider, _ := d.Fleet.Provider(&roster.Host{Source: a.Source}) // it has just been listed
	if p, ok := provider.(providers.Identifier); ok {
		identity, err := p.Identity(ctx)
		c := Verdict("identity", a.String(), identity, err, tryAgain)
		if err != nil && len(a.listings) == 0 { // every other check would say the same
			return []Check{c}
		}
		if err != nil { // the credentials work, and nothing else makes this call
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
		checks = append(checks, Verdict("host keys", a.String(), "the published ones can be read", err, tryAgain))
	}
	if _, ok := provider.(providers.KeyPusher); ok && slices.ContainsFunc(a.hosts, func(h *roster.Host) bool { return h.InstanceConnect }) {
		checks = append(checks, Check{"key push", a.String(), Skipped, "only a push shows whether instance_connect is allowed; roster ping makes one", ""})
	}
	return checks
}

func (a *account) checkListing() (checks []Check) {
	for _, same := range alike(a.failures, func(f roster.Failure) string { return f.Err.Error() }) {
		source := same[0].Source
		for _, f := range same[1:] {
			source.Region += ", " + f.Source.Region
		}
		checks = append(checks, Verdict("listing", source.String(), "", same[0].Err, tryAgain))
	}
	instances := 0
	for _, l := range a.listings {
		instances += len(l.Instances)
	}
	if len(a.listings) == 0 {
		return checks
	}
	detail := english.Plural(instances, "instance", "")
	if a.listings[0].Source.Region != "" {
		detail += " in " + english.Plural(len(a.listings), "region", "")
	}
	return append(checks, Check{"listing", a.String(), OK, detail, ""})
}

// checkUsers also gives the hosts the users that it finds, for the checks that log in.
func (a *account) checkUsers(ctx context.Context, finder providers.UserFinder) []Check {
	lacking := func(hosts []*roster.Host) []*roster.Host {
		return slices.DeleteFunc(slices.Clone(hosts), func(h *roster.Host) bool { return h.User() != "" || h.Problem != "" })
	}
	asked := lacking(a.hosts)
	if len(asked) == 0 {
		return nil
	}
	for _, hosts := range alike(asked, func(h *roster.Host) roster.Source { return h.Source }) {
		var instances []providers.Instance
		for _, h := range hosts {
			instances = append(instances, *h.Instance)
		}
		logins, err := finder.Users(ctx, instances)
		if err != nil {
			c := Verdict("users", a.String(), "", err, tryAgain)
			c.Fix += ", or set ssh_username"
			return []Check{c}
		}
		for _, h := range hosts {
			if login := logins[h.Instance.ID]; netname.IsUser(login.User) {
				h.Instance.Login = login
			}
		}
	}
	if unknown := lacking(asked); len(unknown) > 0 {
		return []Check{{"users", names(unknown), Warning, "the cloud implies no login user, so your own name here is tried", "set ssh_username"}}
	}
	return []Check{{"users", a.String(), OK, "the cloud gives each host's login user", ""}}
}
