package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// A fakeGroup has the members a, b and c, and a minimum size. It logs each change.
type fakeGroup struct {
	providers.Drainer
	out   map[string]bool
	least int
	log   []string
}

func (g *fakeGroup) Inspect(_ context.Context, leaving []providers.Membership) (providers.GroupState, error) {
	state := providers.GroupState{Members: map[string]providers.Health{}}
	for _, name := range []string{"a", "b", "c"} {
		if !g.out[name] {
			state.Members[name] = providers.Healthy
		}
	}
	if size := 3 - len(leaving); size < g.least {
		state.Obstacles = []providers.Obstacle{{Fix: &providers.Adjustment{From: fmt.Sprint(g.least), To: fmt.Sprint(size)}}}
	}
	return state, nil
}

func (g *fakeGroup) Remove(_ context.Context, m providers.Membership) error {
	g.out[m.Member] = true
	g.log = append(g.log, "-"+m.Member)
	return nil
}

func (g *fakeGroup) Restore(_ context.Context, m providers.Membership) error {
	g.out[m.Member] = false
	g.log = append(g.log, "+"+m.Member)
	return nil
}

func (g *fakeGroup) Adjust(_ context.Context, a providers.Adjustment) error {
	g.log = append(g.log, a.From+">"+a.To)
	_, err := fmt.Sscan(a.To, &g.least)
	return err
}

func (g *fakeGroup) host(name string) *Host {
	return &Host{Identity: roster.Identity{ID: name}, Drainer: g, Found: members(name)}
}

func TestTheLastHostRestoresASettingEvenFromAnotherProcess(t *testing.T) {
	for order, want := range map[string]string{
		"a b": "record 3>2 -a record 2>1 -b +a +b 1>2 2>3",
		"b a": "record 3>2 -a record 2>1 -b +b 1>2 +a 2>3",
	} {
		g := &fakeGroup{out: map[string]bool{}, least: 3}
		recorded := map[roster.Identity]*Changes{}
		c := NewCoordinator(Options{AdjustGroup: true}, nil)
		for _, h := range []*Host{g.host("a"), g.host("b")} {
			err := c.Drain(t.Context(), h, func(changes *Changes) error {
				g.log = append(g.log, "record")
				recorded[h.Identity] = changes
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		for name := range strings.FieldsSeq(order) {
			if err := NewCoordinator(Options{}, recorded).Restore(t.Context(), g.host(name)); err != nil {
				t.Fatal(err)
			}
			delete(recorded, g.host(name).Identity)
		}
		if got := strings.Join(g.log, " "); got != want {
			t.Errorf("%s: got %s", order, got)
		}
	}
}

func TestNothingIsChangedWithoutARecordOrTheLock(t *testing.T) {
	refusal := errors.New("no")
	for _, least := range []int{0, 3} {
		for _, errs := range [][2]error{{refusal, nil}, {nil, refusal}} {
			g := &fakeGroup{out: map[string]bool{}, least: least}
			c := NewCoordinator(Options{AdjustGroup: true, Confirm: func(context.Context) error { return errs[1] }}, nil)
			err := c.Drain(t.Context(), g.host("a"), func(*Changes) error { return errs[0] })
			if !errors.Is(err, refusal) || len(g.log) > 0 {
				t.Errorf("%d, %v: got %v after %v", least, errs, err, g.log)
			}
		}
	}
}
