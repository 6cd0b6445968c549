package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
)

// warnAbout names what the user asked for and will not get.
func (a *app) warnAbout(sel *roster.Selection, q query) {
	doubts := map[string][]string{}
	for _, h := range sel.Hosts {
		if h.Warning != "" {
			doubts[h.Warning] = append(doubts[h.Warning], h.Name)
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(doubts)) {
		a.warn(briefly(doubts[doubt]) + ": " + doubt)
	}
	if len(sel.Hosts) == 0 {
		return // noHosts says it all
	}
	stopped := map[string]*roster.Host{}
	for _, h := range sel.Stopped {
		stopped[h.BareName], stopped[h.Key()], stopped[h.Instance.ID] = h, h, h
	}
	var unknown []string
	for _, name := range sel.Unmatched {
		if h := stopped[name]; h != nil {
			a.warn(name + " is left out: " + h.Problem)
		} else {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		a.warn("no host matches " + briefly(unknown))
	}
	if len(sel.Unspared) > 0 {
		a.warn("no host matches " + briefly(sel.Unspared) + `, so that "not" leaves nothing out`)
	}
	if gone := goneSinceLastRun(sel, q); len(gone) > 0 {
		a.warn("of the last run's hosts, this leaves out " + briefly(gone))
	}
}

func goneSinceLastRun(sel *roster.Selection, q query) []string {
	name, isGroup := strings.CutPrefix(q.Target, "@")
	if !isGroup {
		return nil
	}
	gone := maps.Clone(q.Sets[name])
	for _, h := range sel.Hosts {
		delete(gone, h.Key())
	}
	return slices.Collect(maps.Keys(gone))
}

// briefly names hosts in a message.
func briefly(names []string) string {
	const most = 10
	if folded := target.Fold(names); len(names) <= most || len(folded) <= 300 {
		return folded
	}
	names = slices.SortedFunc(slices.Values(names), natural.Compare)
	return fmt.Sprintf("%s and %d more", target.Fold(names[:most]), len(names)-most)
}

// noHosts explains an empty selection.
func noHosts(sel *roster.Selection, q query) error {
	const most = 10
	lines := []error{fmt.Errorf("no usable host matches %.200q", q.Target)}
	if set, ok := q.Sets[strings.TrimPrefix(q.Target, "@")]; ok && len(set) == 0 && q.Target[0] == '@' {
		lines[0] = fmt.Errorf("%s is empty: the last run had no such host", q.Target)
	}
	leftOut := slices.Concat(sel.Hosts, sel.Stopped)
	for _, h := range leftOut[:min(len(leftOut), most)] {
		lines = append(lines, fmt.Errorf("%s is left out: %s", describe(h), h.Problem))
	}
	if len(leftOut) > most {
		lines = append(lines, fmt.Errorf("and %d more; see roster ls --all", len(leftOut)-most))
	}
	return withStatus(exitNoHosts, errors.Join(lines...))
}

func describe(h *roster.Host) string {
	if h.Instance == nil || strings.HasSuffix(h.Name, h.Instance.ID) {
		return h.Name
	}
	return h.Name + " (" + h.Instance.ID + ")"
}

// usable returns the hosts for a roster, and warns of the rest. It refuses none only for a target.
func (a *app) usable(sel *roster.Selection, q query) ([]*roster.Host, error) {
	hosts := sel.Usable()
	if len(hosts) == 0 && q.given {
		return nil, noHosts(sel, q)
	}
	problems := map[string][]string{}
	for _, h := range sel.Hosts {
		if h.Problem != "" {
			problems[h.Problem] = append(problems[h.Problem], h.Name)
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(problems)) {
		a.warn(briefly(problems[problem]) + " is left out: " + problem)
	}
	if len(hosts) == 0 {
		a.warn("there are no hosts")
	}
	return hosts, nil
}
