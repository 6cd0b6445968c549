package drain

import (
	"context"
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
	return c.eachMembership(ctx, changes.Memberships, "taking it out of", h.Drainer.Remove)
}

// eachMembership acts on many memberships at once, since each may take minutes. Those that come through another are
// last, because their groups say nothing of use until that one has changed.
func (c *Coordinator) eachMembership(
	ctx context.Context, memberships []providers.Membership, doing string,
	act func(context.Context, providers.Membership) error,
) error {
	if err := c.confirm(ctx); err != nil {
		return err
	}
	for _, isDirect := range []bool{true, false} {
		group, ctx := errgroup.WithContext(ctx)
		for _, m := range memberships {
			if (m.Through == "") != isDirect {
				continue
			}
			group.Go(func() error {
				if err := act(ctx, m); err != nil {
					return fmt.Errorf("%s %s: %w", doing, m, err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// begin decides on a host's changes, records them, and makes the adjustments among them.
func (c *Coordinator) begin(ctx context.Context, h *Host, record func(*Changes) error) (*Changes, error) {
	endTurn, err := c.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	memberships, needed, err := c.decide(ctx, h)
	if err != nil {
		return nil, err
	}
	c.leaving[h.Identity] = memberships
	changes := &Changes{Memberships: memberships}
	for _, a := range withNewest(c.adjustments, needed) {
		if slices.Contains(changes.Groups(), a.Group) {
			changes.Adjustments = append(changes.Adjustments, a)
		}
	}
	if len(changes.Adjustments) == 0 {
		// No other host depends on this record, so the hosts of a wave can share one write.
		c.changes[h.Identity] = changes
		endTurn()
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
func (c *Coordinator) decide(ctx context.Context, h *Host) (all []providers.Membership, needed []providers.Adjustment, _ error) {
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
			return nil, nil, fmt.Errorf("%w: it %w", cause.ErrDrainRefused, err)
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
	if !slices.ContainsFunc(all, func(m providers.Membership) bool { return m.Through == "" }) {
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
