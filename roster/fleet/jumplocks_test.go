package fleet

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

func targetAt(address string, jumps ...*login.Target) *login.Target {
	return &login.Target{Address: address, Jumps: jumps}
}

func jumpLocksFor(targets ...*login.Target) *jumpLocks {
	var hosts []*roster.Host
	var logins []connect.Login
	for _, target := range targets {
		hosts = append(hosts, &roster.Host{})
		logins = append(logins, connect.Login{Target: target})
	}
	return newJumpLocks(hosts, logins)
}

func TestJumpLocksFindTheJumpHostsOfARun(t *testing.T) {
	type targets = []*login.Target
	a := targetAt("a")
	b := targetAt("b", a)
	instanceAt := func(address string) *login.Target {
		return &login.Target{Address: address, Trust: hostkey.Trust{InstanceID: "i-1"}}
	}
	tests := []struct {
		name      string
		targets   targets
		want      string
		wantCycle bool
	}{
		{name: "jump host outside the run", targets: targets{b}, want: "[[]]"},
		{name: "chain", targets: targets{a, b, targetAt("c", b)}, want: "[[] [0] [1 0]]"},
		{name: "gateway by address", targets: targets{a, targetAt("b", targetAt("A"))}, want: "[[] [0]]"},
		{name: "other port", targets: targets{a, targetAt("b", &login.Target{Address: "a", Port: 2})}, want: "[[] []]"},
		{name: "by instance id", targets: targets{instanceAt("x"), targetAt("b", instanceAt("y"))}, want: "[[] [0]]"},
		{name: "through itself", targets: targets{targetAt("a", a)}, want: "[[]]"},
		{name: "cycle", targets: targets{targetAt("a", targetAt("b")), b}, want: "[[1] [0]]", wantCycle: true},
	}
	for _, test := range tests {
		locks := jumpLocksFor(test.targets...)
		_, hasCycle := locks.findCycle()
		if got := fmt.Sprint(locks.jumps); got != test.want || hasCycle != test.wantCycle {
			t.Errorf("%s: got %s and %t, want %s and %t", test.name, got, hasCycle, test.want, test.wantCycle)
		}
	}
}

func TestAJumpHostsRebootAndTheHostsBehindItWaitForEachOther(t *testing.T) {
	const bastion, inner = 0, 1
	connector, err := connect.New(connect.Options{Store: store.Open(t.TempDir(), store.FleetName{})})
	if err != nil {
		t.Fatal(err)
	}
	defer connector.Close()
	for _, order := range [][2]int{{inner, bastion}, {bastion, inner}} {
		synctest.Test(t, func(t *testing.T) {
			jump := targetAt("bastion")
			locks := jumpLocksFor(jump, targetAt("inner", jump))
			lock := map[int]func(context.Context, int) error{bastion: locks.lockForReboot, inner: locks.acquireJumps}
			first, second := order[0], order[1]
			if err := lock[first](t.Context(), first); err != nil {
				t.Fatal(err)
			}
			locked := make(chan error, 1)
			go func() { locked <- lock[second](t.Context(), second) }()
			synctest.Wait()
			if len(locked) > 0 {
				t.Errorf("host %d did not wait for host %d", second, first)
			}
			locks.release(first, connector)
			if err := <-locked; err != nil {
				t.Error(err)
			}
		})
	}
}
