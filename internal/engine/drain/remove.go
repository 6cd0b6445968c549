package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/providers"
)

// Drain takes a host out of all its groups, and waits until it has drained.
//
// It first decides whether the host may leave now, and then calls record, which must store the changes durably.
// Nothing has been changed if Drain returns before that call, or with its error.
func (c *Coordinator) Drain(ctx context.Context, h *Host, record func(*Changes) error) error {
	changes, err := c.begin(ctx, h, record)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx); err != nil {
		return err
	}
	for _, memberships := range inOrder(changes.Memberships) {
		removals, ctx := errgroup.WithContext(ctx)
		for _, m := range memberships {
			removals.Go(func() error {
				if err := h.Drainer.Remove(ctx, m); err != nil && !errors.Is(err, providers.ErrGone) {
					return fmt.Errorf("taking it out of %s: %w", m, err)
				}
				return nil
			})
		}
		if err := removals.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// inOrder splits memberships into two sets. Those of one set are changed at once, since each may take minutes.
// Those that come through another are second, because their groups say nothing of use until that one has changed.
func inOrder(memberships []providers.Membership) (sets [2][]providers.Membership) {
	for _, m := range memberships {
		if m.Through == "" {
			sets[0] = append(sets[0], m)
		} else {
			sets[1] = append(sets[1], m)
		}
	}
	return sets
}

// CheckDrained returns an error if a host that roster has drained is in one of its groups again.
func (c *Coordinator) CheckDrained(ctx context.Context, h *Host) error {
	changes, err := c.changesOf(ctx, h)
	if err != nil || changes == nil {
		return err
	}
	for _, m := range inOrder(changes.Memberships)[0] {
		state, err := inspect(ctx, h.Drainer, []providers.Membership{m})
		if err != nil {
			return err
		}
		if health, isMember := state.Members[m.Member]; isMember && health.IsSettled() {
			return fmt.Errorf("something has put it back in %s, so it was not rebooted", m)
		}
	}
	return nil
}

func (c *Coordinator) changesOf(ctx context.Context, h *Host) (*Changes, error) {
	unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return c.changes[h.Identity], nil
}

// begin decides on a host's changes, records them, and makes the adjustments among them.
func (c *Coordinator) begin(ctx context.Context, h *Host, record func(*Changes) error) (*Changes, error) {
	unlock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	memberships, needed, err := c.decide(ctx, h)
	if err != nil {
		return nil, err
	}
	c.leaving[h.Identity] = memberships // if the record fails, the other hosts are only more careful than they need be
	changes := &Changes{Memberships: memberships}
	for _, a := range withNewest(c.adjustments, needed) {
		if slices.Contains(changes.Groups(), a.Group) {
			changes.Adjustments = append(changes.Adjustments, a)
		}
	}
	if len(changes.Adjustments) == 0 {
		// No other host depends on this record, so the hosts of a wave can share one write.
		c.changes[h.Identity] = changes
		unlock()
		return changes, record(changes)
	}
	// Other hosts may leave an adjustment to this one only once it is on record.
	if err := record(changes); err != nil {
		return nil, err
	}
	c.changes[h.Identity] = changes
	c.adjustments = withNewest(c.adjustments, needed)
	for _, a := range needed {
		if err := c.adjust(ctx, h.Drainer, a); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// withNewest returns a copy of a list that ends with the newest adjustments, and has each only once.
func withNewest(list, newest []providers.Adjustment) []providers.Adjustment {
	older := slices.DeleteFunc(slices.Clone(list), func(a providers.Adjustment) bool { return slices.Contains(newest, a) })
	return append(older, newest...)
}

func (c *Coordinator) adjust(ctx context.Context, d providers.Drainer, a providers.Adjustment) error {
	if err := c.confirm(ctx); err != nil {
		return err
	}
	adjuster, ok := d.(providers.Adjuster)
	if !ok {
		return fmt.Errorf("its driver cannot change %s", a)
	}
	if err := adjuster.Adjust(ctx, a); err != nil {
		return fmt.Errorf("changing %s: %w", a, err)
	}
	return nil
}

// decide returns the memberships that a host is to give up, and the adjustments that this needs.
// The scan may be hours old, so it looks at each group again.
func (c *Coordinator) decide(
	ctx context.Context, h *Host,
) (all []providers.Membership, needed []providers.Adjustment, _ error) {
	// The cloud may no longer know of a membership that is on record, so none of those is ever dropped.
	var recorded []providers.Membership
	if earlier := c.changes[h.Identity]; earlier != nil {
		recorded = earlier.Memberships
	}
	isRecorded := func(m providers.Membership) bool { return slices.ContainsFunc(recorded, m.Is) }
	candidates := slices.Concat(recorded, slices.DeleteFunc(slices.Clone(h.Found), isRecorded))
	for _, group := range groupsOf(candidates) {
		own := inGroup(candidates, group)
		others := c.othersLeaving(h, group)
		state, err := inspect(ctx, h.Drainer, slices.Concat(own, others))
		if err != nil {
			return nil, nil, err
		}
		own, err = refreshed(own, state, isRecorded)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", cause.ErrDrainRefused, err)
		}
		if len(own) == 0 {
			continue
		}
		fixes, err := c.options.judge(state, own, others)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", cause.ErrDrainRefused, err)
		}
		all = append(all, own...)
		needed = append(needed, fixes...)
	}
	if len(inOrder(all)[0]) == 0 {
		return nil, nil, fmt.Errorf("%w: it is no longer in any of its groups", cause.ErrDrainRefused)
	}
	return all, needed, nil
}

// othersLeaving returns the memberships in a group of the other hosts that are drained, or are about to be.
func (c *Coordinator) othersLeaving(h *Host, group providers.Group) (others []providers.Membership) {
	for identity, memberships := range c.leaving {
		if identity != h.Identity {
			others = append(others, inGroup(memberships, group)...)
		}
	}
	return others
}

// refreshed returns a host's memberships with the health that they have now. It leaves out any that someone else
// has ended, because roster must not put back what it did not take out.
func refreshed(
	memberships []providers.Membership, state providers.GroupState, isRecorded func(providers.Membership) bool,
) (current []providers.Membership, _ error) {
	for _, m := range memberships {
		health, isMember := state.Members[m.Member]
		switch {
		case isRecorded(m):
			current = append(current, m)
		case isMember:
			m.Health = health
			if err := checkSettled(m); err != nil {
				return nil, err
			}
			current = append(current, m)
		}
	}
	return current, nil
}
