package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Every machine is a member of one group, which like an Auto Scaling group has a minimum size.
var theGroup = providers.Group{ID: "web", Kind: "group", Name: "web"}

// A membership is a machine's place in the group.
type membership struct {
	removed bool
	// settlesAt is when it has drained, or is healthy again.
	settlesAt time.Time
}

func (m membership) isSettled() bool { return !time.Now().Before(m.settlesAt) }
func (m membership) isServing() bool { return !m.removed && m.isSettled() }

// count returns how many machines' memberships pass a test.
func (w *world) count(test func(membership) bool) (n int) {
	for _, m := range w.machines {
		if test(m.membership) {
			n++
		}
	}
	return n
}

func (w *world) groupSize() int { return w.count(func(m membership) bool { return !m.removed }) }

// A drainer is one process's access to the group. It implements providers.Drainer and providers.Adjuster.
type drainer struct{ process *process }

func (d drainer) client(name string) *client {
	return &client{process: d.process, machine: d.process.world.machine(&roster.Host{Name: name})}
}

// call makes one request. A request that fails may have been carried out.
func (d drainer) call(ctx context.Context, name string, act func(*machine) error) error {
	c := d.client(name)
	return c.do(ctx, func() error {
		if c.machine.fault("failed cloud calls") {
			return errors.New("throttled")
		}
		err := act(c.machine)
		if c.machine.fault("lost cloud replies") {
			return errors.New("no answer")
		}
		return err
	})
}

func (m *machine) health() providers.Health {
	if m.membership.isServing() {
		return providers.Healthy
	}
	return providers.Unhealthy
}

func (d drainer) Memberships(ctx context.Context, instances []providers.Instance) (map[string][]providers.Membership, error) {
	found := map[string][]providers.Membership{}
	return found, d.call(ctx, instances[0].ID, func(*machine) error {
		for _, in := range instances {
			if m := d.client(in.ID).machine; !m.membership.removed {
				found[in.ID] = []providers.Membership{{Group: theGroup, InstanceID: in.ID, Member: in.ID, Health: m.health()}}
			}
		}
		return nil
	})
}

func (d drainer) Inspect(ctx context.Context, leaving []providers.Membership) (state providers.GroupState, err error) {
	w := d.process.world
	err = d.call(ctx, leaving[0].Member, func(first *machine) error {
		state.Members = map[string]providers.Health{}
		size := 0
		for _, m := range w.machines {
			if m.membership.removed {
				continue
			}
			state.Members[m.name] = m.health()
			if !slices.ContainsFunc(leaving, func(l providers.Membership) bool { return l.Member == m.name }) {
				size++
			}
		}
		if size < w.minSize {
			fix := &providers.Adjustment{Group: theGroup, Setting: "min", From: fmt.Sprint(w.minSize), To: fmt.Sprint(size)}
			state.Obstacles = []providers.Obstacle{{Reason: "too small", Fix: fix}}
		}
		if first.fault("instance refreshes") {
			state.Obstacles = []providers.Obstacle{{Reason: "not now"}}
		}
		return nil
	})
	return state, err
}

func (d drainer) Remove(ctx context.Context, member providers.Membership) error {
	p, w := d.process, d.process.world
	return d.change(ctx, member.Member, journal.Before, func(m *machine) error {
		if m.membership.removed {
			return nil
		}
		if w.groupSize() <= w.minSize {
			w.violates(7, "%s is drained, although the group is at its minimum", m.name)
		}
		if m.membership.isServing() && w.count(membership.isServing) == 1 && !p.run.spec.Rollout.AllowOutage {
			w.violates(7, "%s is drained, and was the last healthy member", m.name)
		}
		m.begin(p, journal.Before)
		w.events["drains"]++
		m.membership = membership{removed: true, settlesAt: time.Now().Add(m.randomDuration())}
		return nil
	})
}

func (d drainer) Restore(ctx context.Context, member providers.Membership) error {
	return d.change(ctx, member.Member, journal.After, func(m *machine) error {
		if !m.membership.removed {
			return nil
		}
		if m.rebooting && m.up() {
			m.world.violates(1, "%s is put back while it goes down", m.name)
		}
		m.begin(d.process, journal.After)
		m.membership = membership{settlesAt: time.Now().Add(m.randomDuration())}
		return nil
	})
}

// change makes a request about one member, and waits until the member has settled.
func (d drainer) change(ctx context.Context, name string, stage journal.Stage, act func(*machine) error) error {
	var settlesAt time.Time
	err := d.call(ctx, name, func(m *machine) (err error) {
		if d.isLate(m, stage) {
			return errLate
		}
		err = act(m)
		settlesAt = m.membership.settlesAt
		return err
	})
	if err != nil {
		return err
	}
	retry.Sleep(ctx, time.Until(settlesAt))
	return d.call(ctx, name, func(*machine) error { return nil })
}

// errLate is the answer to a process that has been replaced, so that its request has no effect.
var errLate = errors.New("too late")

// isLate is like startsLate. The request is part of a stage that may have a hook too, so it is not counted as one.
func (d drainer) isLate(m *machine, stage journal.Stage) bool {
	p := d.process
	if p.isReplaced() && !p.hasRecorded(m, stage) {
		m.world.violates(1, "%s changes the group for %s, and its successor cannot know", p.name, m.name)
	}
	return p.isReplaced()
}

func (d drainer) Adjust(ctx context.Context, a providers.Adjustment) error {
	w := d.process.world
	return d.call(ctx, w.machines[0].name, func(*machine) error {
		if d.process.isReplaced() {
			return errLate
		}
		return w.adjust(a)
	})
}

func (w *world) adjust(a providers.Adjustment) error {
	switch fmt.Sprint(w.minSize) {
	case a.To:
		return nil
	case a.From:
		w.note("the minimum goes from %s to %s", a.From, a.To)
		w.events["adjustments"]++
		w.minSize, _ = strconv.Atoi(a.To)
		if w.minSize > w.groupSize() {
			w.violates(7, "the minimum is raised above the group's size, which would launch an instance")
		}
		return nil
	}
	return providers.ErrOtherValue
}

// An operator undoes by hand what "release --force" says that roster has changed. The caller must hold w.mu.
type operator struct {
	providers.Drainer
	world *world
}

func (o operator) Adjust(_ context.Context, a providers.Adjustment) error { return o.world.adjust(a) }

func (w *world) undoByHand(claimed *claims.Document, hosts []roster.Identity) {
	coordinator := drain.NewCoordinator(drain.Options{Warn: func(string) {}}, claimed.Changes())
	for _, id := range hosts {
		w.must(coordinator.UndoAdjustments(context.Background(), id, operator{world: w}))
	}
}

// checkChangesRecorded checks rule 6. The caller must hold w.mu.
func (w *world) checkChangesRecorded(read func() *claims.Document) {
	for _, m := range w.machines {
		if m.membership.removed && read().Changes()[roster.Identity{Machine: m.name}] == nil {
			w.violates(6, "%s is out of the group, and that is not on record", m.name)
		}
	}
	if w.minSize == w.firstMinSize {
		return
	}
	hasFirstValue := func(a providers.Adjustment) bool { return a.From == fmt.Sprint(w.firstMinSize) }
	for _, changes := range read().Changes() {
		if slices.ContainsFunc(changes.Adjustments, hasFirstValue) {
			return
		}
	}
	w.violates(6, "the minimum is %d, and no record says that it was %d", w.minSize, w.firstMinSize)
}
