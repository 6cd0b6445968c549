// Package drain takes the hosts of a rollout out of their load balancers, and puts them back. It decides what may be
// changed, and in which order. The drivers make the changes, so this package names no cloud.
//
// Two rules let another process undo whatever a killed roster has done:
//
//   - Every change is in the [Changes] of a host that is on record as out of service, before it is made.
//   - A setting of a group is restored by the last host whose Changes hold it, before that host's record ends.
//
// The second rule needs a [Coordinator] to know of all such hosts, so a rollout locks its groups as well as its hosts.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Changes are what roster has done to the cloud in order to drain one host, or is about to do. They are a stored format.
type Changes struct {
	Memberships []providers.Membership `json:"memberships"`
	// Adjustments are the changed settings of those groups, oldest first. Several hosts may hold the same one.
	Adjustments []providers.Adjustment `json:"adjustments,omitempty"`
}

// Undoing returns the steps that undo the changes, as in "put it back in target group web (port 80)". c may be nil.
// Some may not be needed, since a change is recorded before it is made.
func (c *Changes) Undoing() (steps []string) {
	if c == nil {
		return nil
	}
	for _, m := range c.Memberships {
		if m.Through == "" {
			steps = append(steps, "put it back in "+m.String())
		}
	}
	type setting struct{ groupID, name string }
	seen := map[setting]bool{}
	for _, a := range c.Adjustments {
		if key := (setting{a.Group.ID, a.Setting}); !seen[key] { // the oldest has the first value
			seen[key] = true
			step := fmt.Sprintf("set %s of %s back to %s, once all its members are back", a.Setting, a.Group, a.From)
			steps = append(steps, step)
		}
	}
	return steps
}

// Leftovers names each group that stays changed if the instance is terminated now, and says how. c may be nil.
func (c *Changes) Leftovers() (leftovers []string) {
	if c == nil {
		return nil
	}
	for _, m := range c.Memberships {
		if m.Leftover != "" {
			leftovers = append(leftovers, m.Group.String()+", so "+m.Leftover)
		}
	}
	return leftovers
}

// Groups returns the groups that the changes are about. c may be nil.
func (c *Changes) Groups() []providers.Group {
	if c == nil {
		return nil
	}
	return groupsOf(c.Memberships)
}

// groupsOf returns each group of the memberships once, in their order.
func groupsOf(memberships []providers.Membership) (groups []providers.Group) {
	seen := map[providers.Group]bool{}
	for _, m := range memberships {
		if !seen[m.Group] {
			seen[m.Group] = true
			groups = append(groups, m.Group)
		}
	}
	return groups
}

// inGroup returns those of the memberships that are of one group.
func inGroup(memberships []providers.Membership, g providers.Group) []providers.Membership {
	return slices.DeleteFunc(slices.Clone(memberships), func(m providers.Membership) bool { return m.Group.ID != g.ID })
}

// Options configure a [Coordinator].
type Options struct {
	// AllowOutage allows draining the last healthy member of a group.
	AllowOutage bool
	// AdjustGroup allows changing a group's settings while its members are drained.
	AdjustGroup bool
	// AcceptGone lets a host count as back although one of its groups is gone.
	AcceptGone bool
	// Confirm, if set, is called before a host leaves its groups, before it returns, and before each adjustment.
	// It keeps a process that has stalled from beginning any of those once another has taken over.
	Confirm func(context.Context) error
	Warn    func(message string)
}

// A Host is one host of a rollout.
type Host struct {
	Name     string
	Identity roster.Identity
	Source   roster.Source
	Instance providers.Instance
	Drainer  providers.Drainer
	// Found are the memberships that [Scan] has found.
	Found []providers.Membership
}

// NewHost returns a host that has not been scanned yet.
func NewHost(h *roster.Host, d providers.Drainer) *Host {
	instance := cmp.Or(h.Instance, &providers.Instance{ID: h.Name})
	return &Host{Name: h.Name, Identity: h.Identity(), Source: h.Source, Instance: *instance, Drainer: d}
}

// A Coordinator drains and restores the hosts of one run. It is safe for concurrent use.
type Coordinator struct {
	options Options

	// deciding guards the rest, and lets one host at a time decide. Two hosts could otherwise each count on the other.
	deciding *semaphore.Weighted
	// changes holds what is on record for each host, until the host is back.
	changes map[roster.Identity]*Changes
	// leaving holds the memberships of the hosts that this process has decided to drain, until they are back.
	leaving map[roster.Identity][]providers.Membership
	// adjustments are those that may be in force, oldest first.
	adjustments []providers.Adjustment
}

// NewCoordinator returns a coordinator. recorded holds the changes of every host that is out of service.
func NewCoordinator(o Options, recorded map[roster.Identity]*Changes) *Coordinator {
	c := &Coordinator{
		options:  o,
		deciding: semaphore.NewWeighted(1),
		changes:  map[roster.Identity]*Changes{},
		leaving:  map[roster.Identity][]providers.Membership{},
	}
	maps.Copy(c.changes, recorded)
	// A host holds every adjustment that was in force when it was drained, so the longest list has their order.
	longestFirst := func(a, b *Changes) int { return cmp.Compare(len(b.Adjustments), len(a.Adjustments)) }
	seen := map[providers.Adjustment]bool{}
	for _, changes := range slices.SortedFunc(maps.Values(recorded), longestFirst) {
		for _, a := range changes.Adjustments {
			if !seen[a] {
				seen[a] = true
				c.adjustments = append(c.adjustments, a)
			}
		}
	}
	return c
}

// lock waits until no other host is deciding. The caller must call unlock, and may do so more than once.
func (c *Coordinator) lock(ctx context.Context) (unlock func(), err error) {
	if err := c.deciding.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { c.deciding.Release(1) }), nil
}

func (c *Coordinator) confirm(ctx context.Context) error {
	if c.options.Confirm == nil {
		return nil
	}
	return c.options.Confirm(ctx)
}
