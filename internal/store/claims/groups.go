package claims

import (
	"context"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// This file has the claims of a rollout with --drain.

// LockGroups adds groups to the lock, and brings Before up to date. It returns a [LockedError] if another live run has
// locked one. Two rollouts could otherwise each drain one of the last two healthy members of a group.
func (l *Lock) LockGroups(ctx context.Context, groups []providers.Group) error {
	return l.begin(ctx, func(d *Document) error {
		if err := d.CheckGroupsUnlocked(groups, l.run); err != nil {
			return err
		}
		run := d.Runs[l.run]
		run.Groups = nil
		for _, g := range groups {
			run.Groups = append(run.Groups, g.ID)
		}
		l.Before = d.copyOfHosts()
		return nil
	})
}

// CheckGroupsUnlocked returns a [LockedError] if a live run other than ownRun has locked one of the groups.
func (d *Document) CheckGroupsUnlocked(groups []providers.Group, ownRun string) error {
	for _, id := range slices.Sorted(maps.Keys(d.Runs)) {
		run := d.Runs[id]
		for _, g := range groups {
			if id != ownRun && slices.Contains(run.Groups, g.ID) {
				return &LockedError{Run: *run, Group: g.String()}
			}
		}
	}
	return nil
}

// RecordChanges stores what the rollout is about to do to the cloud for a host that it is working on.
func (l *Lock) RecordChanges(ctx context.Context, id roster.Identity, changes *drain.Changes) error {
	return l.begin(ctx, func(d *Document) error {
		h := d.Host(id)
		if h == nil || h.Run != l.run {
			return ErrReleased
		}
		h.Changes = changes
		return nil
	})
}

// Changes returns what --drain has done for each host that has not been put back.
func (d *Document) Changes() map[roster.Identity]*drain.Changes {
	changes := map[roster.Identity]*drain.Changes{}
	for _, h := range d.Hosts {
		if h.Changes != nil {
			changes[h.Identity] = h.Changes
		}
	}
	return changes
}
