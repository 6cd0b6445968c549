package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Restore undoes the changes that are on record for a host, if there are any, and waits until it is back.
// If one group fails, it still does all that it can for the others.
func (c *Coordinator) Restore(ctx context.Context, h *Host) error {
	changes, err := c.changesOf(ctx, h)
	if err != nil || changes == nil {
		return err
	}
	if err := c.confirm(ctx); err != nil {
		return err
	}
	sets := inOrder(changes.Memberships)
	var failures []error
	mayUndo := true
	for i, err := range c.restoreEach(ctx, h, sets[0]) {
		group := sets[0][i].Group
		if err == nil {
			continue
		}
		failures = append(failures, err)
		sets[1] = slices.DeleteFunc(sets[1], func(m providers.Membership) bool { return m.Through == group.String() })
		// Raising a group's minimum while a member is still out would launch another instance.
		isOfGroup := func(a providers.Adjustment) bool { return a.Group == group }
		if slices.ContainsFunc(changes.Adjustments, isOfGroup) && !errors.Is(err, providers.ErrGone) {
			mayUndo = false
		}
	}
	if mayUndo {
		failures = append(failures, c.UndoAdjustments(ctx, h.Identity, h.Drainer))
	}
	for _, err := range slices.Concat(failures, c.restoreEach(ctx, h, sets[1])) {
		if errors.Is(err, providers.ErrGone) && c.options.AcceptGone {
			c.options.Warn(fmt.Sprintf("%s: %v", h.Name, err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// restoreEach restores some memberships at once, and returns the outcome of each.
func (c *Coordinator) restoreEach(ctx context.Context, h *Host, memberships []providers.Membership) []error {
	outcomes := make([]error, len(memberships))
	var restores sync.WaitGroup
	for i, m := range memberships {
		restores.Go(func() {
			err := h.Drainer.Restore(ctx, m)
			if err == nil && m.Health == providers.Unhealthy {
				c.options.Warn(fmt.Sprintf("%s was not healthy in %s before its drain, and may not be now", h.Name, m))
			}
			if err != nil {
				outcomes[i] = fmt.Errorf("putting it back in %s: %w", m, err)
			}
		})
	}
	restores.Wait()
	return outcomes
}

// UndoAdjustments undoes those of a host's adjustments that no other host holds. After it, the host's record may end.
// Restore calls it, so call it only for an instance that no longer exists.
func (c *Coordinator) UndoAdjustments(ctx context.Context, host roster.Identity, d providers.Drainer) error {
	unlock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, a := range slices.Backward(slices.Clone(c.adjustments)) {
		if !c.isHeldOnlyBy(host, a) {
			continue
		}
		switch err := c.adjust(ctx, d, a.Reversed()); {
		case errors.Is(err, providers.ErrOtherValue), errors.Is(err, providers.ErrGone):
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
