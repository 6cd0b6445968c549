package drain

import (
	"context"
	"errors"
	"slices"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Restore undoes the changes that are on record for a host, if there are any, and waits until it is back.
func (c *Coordinator) Restore(ctx context.Context, h *Host) error {
	endTurn, err := c.takeTurn(ctx)
	if err != nil {
		return err
	}
	changes := c.changes[h.Identity]
	endTurn()
	if changes == nil {
		return nil
	}
	if err := c.eachMembership(ctx, changes.Memberships, "putting it back in", h.Drainer.Restore); err != nil {
		return err
	}
	// The settings come last. Raising a group's minimum while a member is still out would launch another instance.
	return c.UndoAdjustments(ctx, h.Identity, h.Drainer)
}

// UndoAdjustments undoes those of a host's adjustments that no other host holds. After it, the host's record may end.
// Restore calls it, so call it only for an instance that no longer exists.
func (c *Coordinator) UndoAdjustments(ctx context.Context, host roster.Identity, d providers.Drainer) error {
	endTurn, err := c.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	for _, a := range slices.Backward(slices.Clone(c.adjustments)) {
		if !c.isHeldOnlyBy(host, a) {
			continue
		}
		switch err := c.adjust(ctx, d, a.Reversed()); {
		case errors.Is(err, providers.ErrOtherValue):
			c.options.Warn(err.Error())
		case err != nil:
			return err
		}
		c.adjustments = slices.DeleteFunc(c.adjustments, func(other providers.Adjustment) bool { return other == a })
	}
	delete(c.changes, host)
	delete(c.leaving, host)
	return nil
}

func (c *Coordinator) isHeldOnlyBy(host roster.Identity, a providers.Adjustment) (isHeld bool) {
	for holder, changes := range c.changes {
		if !slices.Contains(changes.Adjustments, a) {
			continue
		}
		if holder != host {
			return false
		}
		isHeld = true
	}
	return isHeld
}
