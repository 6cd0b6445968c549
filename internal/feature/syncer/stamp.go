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

// A stamp records how a roster file was generated, and whether --on-change has succeeded for it.
//
// It is stored in an extended attribute of the file, because a manual sync often uses a different state folder than
// cron does. A second copy is stored in the state folder, for file systems that have no extended attributes.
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
	// Hooks are the last few --on-change commands that were run, the most recent first.
	Hooks []hookSuccess `json:"hooks,omitempty"`
}

// A hookSuccess holds the digest of an --on-change command, and the digest of the content for which it last succeeded.
// Content is "" if the command has to run again.
type hookSuccess struct {
	Command string `json:"command"`
	Content string `json:"content,omitempty"`
}

// hookIsDue reports whether a command still has to run for the content with that digest.
//
// A known command is due until it has itself succeeded for the content. A new command, such as one that was just
// edited, is not due if another command has already succeeded for the content.
func (s *stamp) hookIsDue(command, contentDigest string) bool {
	key := record.Key(command)
	if i := slices.IndexFunc(s.Hooks, func(h hookSuccess) bool { return h.Command == key }); i >= 0 {
		return s.Hooks[i].Content != contentDigest
	}
	return !slices.ContainsFunc(s.Hooks, func(h hookSuccess) bool { return h.Content == contentDigest })
}

// maxHooks is how many --on-change commands a stamp remembers.
const maxHooks = 8

// recordHook records the digest of the content for which a command has succeeded. Pass "" if the command failed.
func (s *stamp) recordHook(command, contentDigest string) {
	latest := hookSuccess{Command: record.Key(command), Content: contentDigest}
	others := slices.DeleteFunc(s.Hooks, func(h hookSuccess) bool { return h.Command == latest.Command })
	s.Hooks = append([]hookSuccess{latest}, others[:min(len(others), maxHooks-1)]...)
}

// copyHooks copies the commands from an older stamp. If the content has changed, all of them become due, even if the
// content has changed back to one for which they once succeeded.
func (s *stamp) copyHooks(old *stamp, contentChanged bool) {
	for _, hook := range old.Hooks {
		if contentChanged {
			hook.Content = ""
		}
		s.Hooks = append(s.Hooks, hook)
	}
}

// FormatVersion implements record.Record.
func (*stamp) FormatVersion() int { return 1 }

// A scope holds the accounts and regions that one provider listed. If they change while the provider's settings stay
// the same, then the environment has changed: for example, AWS_PROFILE now names another account.
type scope struct {
	// Settings is a digest of the provider's keys.
	Settings string   `json:"settings"`
	Accounts []string `json:"accounts,omitempty"`
	Regions  []string `json:"regions,omitempty"`
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// newStamp returns a stamp for this sync, with no scopes or hooks yet.
func (r *run) newStamp() *stamp {
	return &stamp{
		Format: r.opts.Writer.Format,
		Target: strings.TrimSpace(r.opts.Target),
		Only:   slices.Sorted(slices.Values(r.opts.Providers)),
		Config: r.opts.Writer.Config.Path,
		Scopes: map[string]scope{},
	}
}

// equalIgnoringTime reports whether two stamps differ only in Time. A sync that changes nothing must not even rewrite
// the file's attribute, because other programs may be watching the file.
func (s *stamp) equalIgnoringTime(other *stamp) bool {
	atSameTime := *s
	atSameTime.Time = other.Time
	a, _ := record.Encode(&atSameTime) // a stamp can always be encoded
	b, _ := record.Encode(other)
	return bytes.Equal(a, b)
}

// addScopes records what each provider listed. An account's id is known only from its instances,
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
		current := scope{
			Settings: settingsDigest(config, p),
			Accounts: slices.Sorted(maps.Keys(accounts)),
			Regions:  slices.Sorted(maps.Keys(regions)),
		}
		if before := old.Scopes[p.Name]; before.Settings == current.Settings {
			current = current.filledFrom(before)
		}
		s.Scopes[p.Name] = current
	}
}

// filledFrom returns s, with any empty list taken from before.
func (s scope) filledFrom(before scope) scope {
	if len(s.Accounts) == 0 {
		s.Accounts = before.Accounts
	}
	if len(s.Regions) == 0 {
		s.Regions = before.Regions
	}
	return s
}

// settingsDigest hashes every config setting that decides which accounts and regions a provider lists.
func settingsDigest(config *config.Config, p *roster.Provider) string {
	settings := fmt.Appendf(nil, "%q %q", p.Driver, config.OptionsAsWritten[p.Name])
	for _, profile := range config.Profiles {
		if profile.Provider == p.Name && profile.Location != "" {
			settings = fmt.Appendf(settings, " %q", profile.Location)
		}
	}
	return digest(settings)
}

// checkCommand compares the command line that generated the file, s, with that of the current sync.
// It returns the first difference, worded to follow "the sync that wrote FILE had".
func (s *stamp) checkCommand(current *stamp) error {
	switch {
	case s.Format != current.Format:
		return fmt.Errorf("--format %s, and this one has %s", s.Format, current.Format)
	case s.Target != current.Target:
		return fmt.Errorf("the target %q, and this one has %q", s.Target, current.Target)
	case !slices.Equal(s.Only, current.Only):
		return fmt.Errorf("--provider %q, and this one has %q",
			strings.Join(s.Only, ","), strings.Join(current.Only, ","))
	}
	return nil
}

// checkScopes is like checkCommand, for the accounts and regions. It ignores a provider whose settings were edited.
func (s *stamp) checkScopes(current *stamp) error {
	if s.Config != current.Config {
		if err := checkAccounts(s.accounts(), current.accounts()); err != nil {
			return err
		}
	}
	for _, provider := range slices.Sorted(maps.Keys(current.Scopes)) {
		before := s.Scopes[provider]
		after := current.Scopes[provider]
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

// checkAccounts returns an error if two lists of accounts have none in common.
// Any overlap is enough, because accounts join and leave an organization.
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
