package fleet

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// jumpUse keeps a host from rebooting while other hosts of the run are reached through it.
type jumpUse struct {
	// through lists, for each host, those of the run's hosts that its route may pass.
	through [][]int
	// as holds the targets by which other hosts know each one as a jump host.
	as map[int][]*login.Target

	mu        sync.Mutex
	users     map[int]int
	withdrawn map[int]bool
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

// newJumpUse finds a jump host by its identity and by its address, because a gateway is
// configured only as an address, which may belong to a host of this run.
func newJumpUse(hosts []*roster.Host, logins []connect.Login) *jumpUse {
	u := &jumpUse{through: make([][]int, len(hosts)), as: map[int][]*login.Target{}, users: map[int]int{}, withdrawn: map[int]bool{}, changed: make(chan struct{})}
	byName := map[string][]int{}
	for i, h := range hosts {
		t := logins[i].Target
		addresses := slices.Concat([]string{t.Address}, h.Fact("public_ip"), h.Fact("private_ip"), h.Fact("public_dns"), h.Fact("private_dns"), h.Fact("ipv6"))
		for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
			byName[endpoint(address, t.Port)] = append(byName[endpoint(address, t.Port)], i)
		}
		if id := t.Trust.InstanceID; id != "" {
			byName[id] = append(byName[id], i)
		}
	}
	for i := range hosts {
		for _, jump := range jumpsOf(logins[i].Target) {
			for _, j := range byName[cmp.Or(jump.Trust.InstanceID, endpoint(jump.Address, jump.Port))] {
				if j == i {
					continue
				}
				u.through[i] = append(u.through[i], j)
				if !slices.Contains(u.as[j], jump) {
					u.as[j] = append(u.as[j], jump)
				}
			}
		}
	}
	return u
}

func endpoint(address string, port int) string {
	return net.JoinHostPort(strings.ToLower(address), strconv.Itoa(cmp.Or(port, 22)))
}

// jumpsOf returns every jump host on any of the ways to t.
func jumpsOf(t *login.Target) []*login.Target {
	all := slices.Clone(t.Jumps)
	for i := 0; i < len(all); i++ {
		for _, further := range all[i].Jumps {
			if !slices.Contains(all, further) {
				all = append(all, further)
			}
		}
	}
	return all
}

// loop returns a host that is reached through one which is reached through it, or -1.
func (u *jumpUse) loop() int {
	const visiting, visited = 1, 2
	marks := make([]int, len(u.through))
	var inLoop func(host int) bool
	inLoop = func(host int) bool {
		if marks[host] == 0 {
			marks[host] = visiting
			if !slices.ContainsFunc(u.through[host], inLoop) {
				marks[host] = visited
			}
		}
		return marks[host] == visiting
	}
	for jump := range u.through {
		if len(u.as[jump]) > 0 && inLoop(jump) {
			return jump
		}
	}
	return -1
}

// when waits until try, which runs with the lock held, reports true.
func (u *jumpUse) when(ctx context.Context, try func() bool) error {
	for {
		u.mu.Lock()
		done := try()
		changed := u.changed
		u.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
		}
	}
}

// enter waits until none of a host's jump hosts is rebooting, and holds them all.
// Taking them at once is what rules out a deadlock.
func (u *jumpUse) enter(ctx context.Context, host int) error {
	return u.when(ctx, func() bool {
		if slices.ContainsFunc(u.through[host], func(jump int) bool { return u.withdrawn[jump] }) {
			return false
		}
		for _, jump := range u.through[host] {
			u.users[jump]++
		}
		return true
	})
}

// withdraw waits until no host is using this one, and keeps others from starting to.
func (u *jumpUse) withdraw(ctx context.Context, host int) error {
	return u.when(ctx, func() bool {
		u.withdrawn[host] = u.users[host] == 0
		return u.withdrawn[host]
	})
}

// leave ends a turn that enter began. If the host has rebooted, the old connections through it are dropped first.
func (u *jumpUse) leave(host int, c *connect.Connector) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.withdrawn[host] && len(u.as[host]) > 0 {
		c.DropJumps(func(t *login.Target) bool {
			return slices.ContainsFunc(append(jumpsOf(t), t), func(hop *login.Target) bool { return slices.Contains(u.as[host], hop) })
		})
	}
	delete(u.withdrawn, host)
	for _, jump := range u.through[host] {
		u.users[jump]--
	}
	close(u.changed)
	u.changed = make(chan struct{})
}
