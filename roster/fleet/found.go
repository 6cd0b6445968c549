package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/journal"
	"github.com/cloudroster/roster/roster"
)

// Found is what [Fleet.List] found, and what that was made from.
type Found struct {
	*roster.Selection
	// Inventory holds every host that was listed. Unless the query asked for the whole fleet, that may be only part of it.
	Inventory *roster.Inventory
	// Listings are the answers of the sources, and Failures the sources that gave none.
	Listings []roster.Listing
	Failures []roster.Failure

	target    string
	runGroups runGroups
}

// Failed reports whether a source is among the failures.
func (f *Found) Failed(s roster.Source) bool {
	return slices.ContainsFunc(f.Failures, func(failure roster.Failure) bool { return failure.Source.Covers(s) })
}

// ForLogin returns the hosts, or an error if there are none, or if a name in the target is too
// likely to be a mistake: one that is contested, a lone name that hosts of several accounts share, or a "not" that cannot leave out what it was meant to.
func (f *Found) ForLogin() ([]*roster.Host, error) {
	if len(f.Contested) > 0 {
		return nil, ofKind(ErrTarget, errors.New(contestedMessage(f.Contested[0])))
	}
	if err := f.CheckExclusions(); err != nil {
		return nil, ofKind(ErrTarget, err)
	}
	if len(f.Hosts) == 0 {
		return nil, f.NoMatch()
	}
	if !f.Ambiguous {
		return f.Hosts, nil
	}
	lines := []error{fmt.Errorf("%s names hosts in several accounts; name the one you mean, or write '%[1]s and account=*' for all", f.target)}
	for _, h := range f.Hosts {
		lines = append(lines, fmt.Errorf("  %s in %s", h.Name, cmp.Or(h.Identity().Account, "no account")))
	}
	return nil, ofKind(ErrTarget, errors.Join(lines...))
}

// NoMatch returns the error for a selection that has no usable host. It wraps
// [ErrNoMatch], and says why each instance that the target names is left out.
func (f *Found) NoMatch() error {
	const most = 10
	lines := []error{fmt.Errorf("no usable host matches %.200q", f.target)}
	if recorded, ok := f.loneRunGroup(); ok && len(recorded.Names) == 0 {
		lines[0] = fmt.Errorf("%s is empty: %s had no such host", f.target, f.whichRun())
	}
	if f.target == "age" {
		lines = append(lines, errors.New("put 'age>30d' in quotes, or the shell takes > for a redirection"))
	}
	leftOut := slices.Concat(f.Hosts, f.Stopped)
	for _, h := range leftOut[:min(len(leftOut), most)] {
		lines = append(lines, fmt.Errorf("%s is left out: %s", nameAndID(h), h.Problem))
	}
	if len(leftOut) > most {
		lines = append(lines, fmt.Errorf("and %d more; see roster ls --all", len(leftOut)-most))
	}
	return ofKind(ErrNoMatch, errors.Join(lines...))
}

// loneRunGroup returns the recorded hosts if the target is just @failed or just @lost.
func (f *Found) loneRunGroup() (journal.Group, bool) {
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

// Missing returns the names in the target that mean no running host. For a target that is just a
// run's group, such as @failed, it returns those of that run's hosts that are no longer there to select.
func (f *Found) Missing() []string { return slices.Concat(f.Unmatched, f.goneSinceRun()) }

func (f *Found) goneSinceRun() []string {
	recorded, ok := f.loneRunGroup()
	if !ok {
		return nil
	}
	selected := map[string]bool{}
	for _, h := range f.Hosts {
		selected[recorded.Find(h)] = true
	}
	return slices.DeleteFunc(slices.Clone(recorded.Names), func(name string) bool { return selected[name] })
}

func contestedMessage(word string) string {
	return word + " ends in one instance's id, and is the name of another; write the id alone of the one that you mean"
}

func nameAndID(h *roster.Host) string {
	if h.Instance == nil || strings.HasSuffix(h.Name, h.Instance.ID) {
		return h.Name
	}
	return h.Name + " (" + h.Instance.ID + ")"
}
