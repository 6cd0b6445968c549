package syncer

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

// A stamp says how a roster file was made, and whether --on-change has passed for it.
//
// It is kept in an extended attribute of the file, because a sync by hand often has another state folder than cron's.
// A copy in the state folder serves where the file system has no such attributes.
type stamp struct {
	record.Header
	// Time tells which of the two copies is newer.
	Time   time.Time     `json:"time"`
	Format format.Format `json:"format"`
	Target string        `json:"target"`
	// Only holds the values of --provider.
	Only   []string `json:"only,omitempty"`
	Config string   `json:"config,omitempty"`
	// Scopes say what each provider listed.
	Scopes map[string]scope `json:"scopes"`
	// Hooks are the last few --on-change commands that have passed.
	Hooks []hookPass `json:"hooks,omitempty"`
}

// A hookPass holds the digests of a command, and of the content for which it last passed.
type hookPass struct {
	Command string `json:"command"`
	Content string `json:"content,omitempty"`
}

// hookIsDue reports whether a command has yet to pass for the content with that digest. A command that has
// never passed here, such as an edited one, does not repeat what another has done. A known one is never stood in for.
func (s *stamp) hookIsDue(command, content string) bool {
	if i := slices.IndexFunc(s.Hooks, func(h hookPass) bool { return h.Command == record.Key(command) }); i >= 0 {
		return s.Hooks[i].Content != content
	}
	return !slices.ContainsFunc(s.Hooks, func(h hookPass) bool { return h.Content == content })
}

// noteHook records the content for which a command has passed, which is "" if it failed.
func (s *stamp) noteHook(command, content string) {
	const most = 8
	pass := hookPass{record.Key(command), content}
	others := slices.DeleteFunc(s.Hooks, func(h hookPass) bool { return h.Command == pass.Command })
	s.Hooks = append([]hookPass{pass}, others[:min(len(others), most-1)]...)
}

// FormatVersion implements record.Record.
func (*stamp) FormatVersion() int { return 1 }

// A scope is what one provider listed. If that changes while its settings stay the same, the environment has changed.
type scope struct {
	// Settings is a digest of the provider's keys.
	Settings string   `json:"settings"`
	Accounts []string `json:"accounts,omitempty"`
	Regions  []string `json:"regions,omitempty"`
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// newStamp describes this sync, apart from what it lists.
func (r *run) newStamp() *stamp {
	return &stamp{
		Format: r.Writer.Format,
		Target: strings.TrimSpace(r.Target),
		Only:   slices.Sorted(slices.Values(r.Providers)),
		Config: r.Writer.Config.Path,
		Scopes: map[string]scope{},
	}
}

// saysTheSameAs ignores the time. A sync that changes nothing must not touch the file, which others may be watching.
func (s *stamp) saysTheSameAs(other *stamp) bool {
	atSameTime := *s
	atSameTime.Time = other.Time
	a, _ := record.Encode(&atSameTime) // a stamp is only text and numbers
	b, _ := record.Encode(other)
	return bytes.Equal(a, b)
}

// addScopes records what each provider listed. An account shows only in its instances,
// so a provider that has none now keeps the accounts that it had in the old stamp.
func (s *stamp) addScopes(config *config.Config, found *fleet.Found, old *stamp) {
	for _, p := range config.Providers {
		accounts := map[string]bool{}
		regions := map[string]bool{}
		for _, listing := range found.Listings {
			if listing.Source.Provider != p.Name {
				continue
			}
			regions[listing.Source.Region] = true
			if len(listing.Instances) > 0 {
				accounts[listing.Instances[0].Account] = true
			}
		}
		for _, failure := range found.Failures {
			if failure.Source.Provider == p.Name {
				regions[failure.Source.Region] = true
			}
		}
		delete(regions, "")
		now := scope{settingsDigest(config, p), slices.Sorted(maps.Keys(accounts)), slices.Sorted(maps.Keys(regions))}
		if before := old.Scopes[p.Name]; before.Settings == now.Settings {
			now = now.filledFrom(before)
		}
		s.Scopes[p.Name] = now
	}
}

func (s scope) filledFrom(before scope) scope {
	if len(s.Accounts) == 0 {
		s.Accounts = before.Accounts
	}
	if len(s.Regions) == 0 {
		s.Regions = before.Regions
	}
	return s
}

// settingsDigest covers all in the config that decides where a provider looks.
func settingsDigest(config *config.Config, p *roster.Provider) string {
	settings := fmt.Appendf(nil, "%q %q", p.Driver, config.OptionsAsWritten[p.Name])
	for _, profile := range config.Profiles {
		if profile.Provider == p.Name && profile.Location != "" {
			settings = fmt.Appendf(settings, " %q", profile.Location)
		}
	}
	return digest(settings)
}

// checkCommand returns the difference between the command that made the file, which is s, and the one that is now.
func (s *stamp) checkCommand(now *stamp) error {
	switch {
	case s.Format != now.Format:
		return fmt.Errorf("--format %s, and this one has %s", s.Format, now.Format)
	case s.Target != now.Target:
		return fmt.Errorf("the target %q, and this one has %q", s.Target, now.Target)
	case !slices.Equal(s.Only, now.Only):
		return fmt.Errorf("--provider %q, and this one has %q", strings.Join(s.Only, ","), strings.Join(now.Only, ","))
	}
	return nil
}

// checkScopes is like checkCommand, for the accounts and regions. An edit of the config is no difference.
func (s *stamp) checkScopes(now *stamp) error {
	if s.Config != now.Config {
		if err := checkAccounts(s.accounts(), now.accounts()); err != nil {
			return err
		}
	}
	for _, provider := range slices.Sorted(maps.Keys(now.Scopes)) {
		before := s.Scopes[provider]
		after := now.Scopes[provider]
		if before.Settings != after.Settings {
			continue
		}
		if err := checkAccounts(before.Accounts, after.Accounts); err != nil {
			return err
		}
		// An account may gain a region or lose one, but it does not swap one for another.
		lost := without(before.Regions, after.Regions)
		gained := without(after.Regions, before.Regions)
		if len(lost) > 0 && len(gained) > 0 {
			return fmt.Errorf("the region %s, and this one has %s", lost[0], gained[0])
		}
	}
	return nil
}

// checkAccounts accepts any overlap, because accounts come and go in an organization.
func checkAccounts(before, after []string) error {
	overlaps := slices.ContainsFunc(before, func(account string) bool { return slices.Contains(after, account) })
	if len(before) == 0 || len(after) == 0 || overlaps {
		return nil
	}
	return fmt.Errorf("the account %s, and this one has %s", escape.Line(before[0]), escape.Line(after[0]))
}

func (s *stamp) accounts() (all []string) {
	for _, scope := range s.Scopes {
		all = append(all, scope.Accounts...)
	}
	slices.Sort(all)
	return all
}

// without returns the items of a that are not in b.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return slices.Contains(b, item) })
}
