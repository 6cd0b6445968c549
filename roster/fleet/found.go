package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// Found holds the hosts that [Fleet.List] selected, and the listings that it selected them from.
type Found struct {
	*roster.Selection
	// Inventory holds every host that was listed.
	// Unless the query asked for the whole fleet, that may be only part of it.
	Inventory *roster.Inventory
	// Listings are the answers of the sources, and Failures are the sources that did not answer.
	Listings []roster.Listing
	Failures []roster.Failure

	target string
	// partial is set if the fleet's options may hide some hosts.
	partial   bool
	runGroups runGroups
	config    *roster.Config
}

// Failed reports whether a source failed, by itself or as part of its account or provider.
func (f *Found) Failed(s roster.Source) bool {
	return slices.ContainsFunc(f.Failures, func(failure roster.Failure) bool { return failure.Source.Covers(s) })
}

// Check returns an error if an exclusion in one of the rules is probably a mistake. The query must have had Whole set.
func (f *Found) Check(rules ...roster.Rule) error {
	return f.checkExclusions(f.config.Exclusions(rules...))
}

func (f *Found) checkExclusions(exclusions *roster.Exclusions) error {
	evidence := roster.Evidence{
		Selected: f.Hosts,
		Partial:  f.partial || len(f.Failures) > 0,
		Filters:  f.runGroups.filters(),
	}
	return errs.OfKind(ErrTarget, exclusions.Check(f.Inventory, evidence))
}

// ForLogin returns the hosts to run work on, including absent ones. It returns an error if no host is running,
// if a name in the target could also mean another instance's id, or if instances in several networks share the name.
func (f *Found) ForLogin() ([]*roster.Host, error) {
	switch {
	case len(f.AmbiguousIDs) > 0:
		return nil, errs.OfKind(ErrTarget, errors.New(ambiguousIDMessage(f.AmbiguousIDs[0])))
	case len(f.Hosts) == 0:
		return nil, f.NoMatch()
	case f.AmbiguousName() != "":
		return nil, errs.OfKind(ErrTarget, f.sharedNameError())
	case len(f.Absent) == 0:
		return f.Hosts, nil
	}
	hosts := slices.Concat(f.Hosts, f.Absent)
	slices.SortStableFunc(hosts, func(a, b *roster.Host) int { return natural.Compare(a.Name, b.Name) })
	return hosts, nil
}

func (f *Found) sharedNameError() error {
	name := f.AmbiguousName()
	lines := []error{fmt.Errorf("%s names instances in several networks or accounts; "+
		"name the one you mean, or write 'name=%[1]s' for all", name)}
	if slices.Contains(f.Addresses, name) {
		lines[0] = fmt.Errorf("%s is the address of several hosts; name the one you mean", name)
	}
	for _, h := range f.Hosts {
		switch in := h.Instance; {
		case h.BareName != name && !slices.Contains(h.Aliases(), name):
		case in == nil:
			lines = append(lines, fmt.Errorf("  %s in the config", h.Name))
		default:
			location := escape.Line(strings.TrimSpace(in.Account + " " + in.Network))
			lines = append(lines, fmt.Errorf("  %s in %s", h.Name, location))
		}
	}
	return errors.Join(lines...)
}

// didYouMean words a suggestion as a question. It quotes a term as a shell would need it.
func didYouMean(s roster.Suggestion) string {
	var terms []string
	for _, term := range s.Meant {
		terms = append(terms, escape.Line(shellescape.Quote(term)))
	}
	return "did you mean " + english.WordSeries(terms, "or") + "?"
}

// NoMatch returns the error for a selection that has no usable host. It wraps
// [ErrNoMatch], suggests corrections, and says why each instance that the target names is left out.
func (f *Found) NoMatch() error {
	const maxListed = 10
	lines := []error{fmt.Errorf("no usable host matches %.200q", f.target)}
	if recorded, ok := f.soleRunGroup(); ok && len(recorded.Names) == 0 {
		lines[0] = fmt.Errorf("%s is empty: %s had no such host", f.target, f.whichRun())
		if f.target == "@"+drainedGroup {
			lines[0] = errors.New("no host is out of service")
		}
	}
	if f.target == "age" {
		lines = append(lines, errors.New("put 'age>30d' in quotes, or the shell takes > for a redirection"))
	}
	for _, suggestion := range f.Inventory.Suggestions(f.Selection) {
		question := didYouMean(suggestion)
		if suggestion.Typed != f.target {
			question = fmt.Sprintf("for %.80s, %s", escape.Line(suggestion.Typed), question)
		}
		lines = append(lines, errors.New(question))
	}
	leftOut := slices.Concat(f.Hosts, f.Stopped)
	for _, h := range leftOut[:min(len(leftOut), maxListed)] {
		lines = append(lines, fmt.Errorf("%s is left out: %s", nameAndID(h), h.Problem))
	}
	if len(leftOut) > maxListed {
		lines = append(lines, fmt.Errorf("and %d more; see roster ls --all", len(leftOut)-maxListed))
	}
	return errs.OfKind(ErrNoMatch, errors.Join(lines...))
}

// soleRunGroup returns the recorded hosts if the whole target is one group of a run, such as @failed or @lost.
func (f *Found) soleRunGroup() (journal.Group, bool) {
	name, isGroup := strings.CutPrefix(f.target, "@")
	hosts, recorded := f.runGroups[name]
	return hosts, isGroup && recorded
}

func (f *Found) whichRun() string {
	if strings.Contains(f.target, ":") {
		return "that run"
	}
	return "the last run"
}

// Missing returns the names in the target that match no running host. If the whole target is one group of a run,
// such as @failed, it returns the hosts of that group that can no longer be selected.
func (f *Found) Missing() []string {
	missing := slices.Concat(f.Unmatched, f.goneSinceRun())
	if len(missing) == 0 {
		return roster.Names(f.Absent) // the hosts that --provider leaves out
	}
	return missing
}

func (f *Found) goneSinceRun() []string {
	recorded, ok := f.soleRunGroup()
	if !ok {
		return nil
	}
	selected := map[string]bool{}
	for _, h := range f.Hosts {
		selected[recorded.Find(h)] = true
	}
	return slices.DeleteFunc(slices.Clone(recorded.Names), func(name string) bool { return selected[name] })
}

func ambiguousIDMessage(word string) string {
	return word + " ends in one instance's id, and is the name of another; " +
		"write the id alone of the one that you mean"
}

func nameAndID(h *roster.Host) string {
	if h.IsMachine() || strings.HasSuffix(h.Name, h.Instance.ID) {
		return h.Name
	}
	return h.Name + " (" + h.Instance.ID + ")"
}
