package fleet

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// jumpLocks keeps a host from rebooting while other hosts of the run use it as a jump host. It works like a
// readers-writer lock for each host: hosts behind it are the readers, and its reboot is the writer.
// Hosts are identified by their index in the run.
type jumpLocks struct {
	// jumps lists, for each host, the hosts of the run that its route may go through.
	jumps [][]int
	// jumpTargets holds, for each jump host, the login targets through which other hosts reach it.
	jumpTargets map[int][]*login.Target

	mu sync.Mutex
	// users counts, for each jump host, the running hosts that use it.
	users     map[int]int
	rebooting map[int]bool
	// released is closed and replaced each time that a host releases its locks.
	released chan struct{}
}

// newJumpLocks finds out which hosts of a run are jump hosts for others. It matches them both by instance id and by
// address, because a gateway is configured only as an address, which may belong to a host of this run.
func newJumpLocks(hosts []*roster.Host, logins []connect.Login) *jumpLocks {
	l := &jumpLocks{
		jumps:       make([][]int, len(hosts)),
		jumpTargets: map[int][]*login.Target{},
		users:       map[int]int{},
		rebooting:   map[int]bool{},
		released:    make(chan struct{}),
	}
	byIdentifier := map[string][]int{}
	for i, h := range hosts {
		for _, identifier := range identifiers(h, logins[i].Target) {
			byIdentifier[identifier] = append(byIdentifier[identifier], i)
		}
	}
	for host := range hosts {
		for _, t := range allJumps(logins[host].Target) {
			identifier := cmp.Or(t.Trust.InstanceID, hostPort(t.Address, t.Port))
			for _, jump := range byIdentifier[identifier] {
				if jump == host {
					continue
				}
				l.jumps[host] = append(l.jumps[host], jump)
				if !slices.Contains(l.jumpTargets[jump], t) {
					l.jumpTargets[jump] = append(l.jumpTargets[jump], t)
				}
			}
		}
	}
	return l
}

// identifiers returns the strings by which a route may refer to a host: each of its addresses, and its instance id.
func identifiers(h *roster.Host, t *login.Target) []string {
	addresses := []string{t.Address}
	for _, fact := range []string{"public_ip", "private_ip", "public_dns", "private_dns", "ipv6"} {
		addresses = append(addresses, h.Fact(fact)...)
	}
	slices.Sort(addresses)
	var all []string
	for _, address := range slices.Compact(addresses) {
		all = append(all, hostPort(address, t.Port))
	}
	if id := t.Trust.InstanceID; id != "" {
		all = append(all, id)
	}
	return all
}

func hostPort(address string, port int) string {
	return net.JoinHostPort(strings.ToLower(address), strconv.Itoa(netname.Port(port)))
}

// allJumps returns every jump host on any route to t, including the jump hosts of its jump hosts.
func allJumps(t *login.Target) []*login.Target {
	all := slices.Clone(t.Jumps)
	for i := 0; i < len(all); i++ { // all grows during the loop
		for _, further := range all[i].Jumps {
			if !slices.Contains(all, further) {
				all = append(all, further)
			}
		}
	}
	return all
}

// findCycle looks for jump hosts that are reached through each other, and would therefore deadlock.
// It returns a jump host whose route leads to such a cycle.
func (l *jumpLocks) findCycle() (host int, found bool) {
	const (
		unvisited = iota
		visiting
		visited
	)
	state := make([]int, len(l.jumps))
	var reachesCycle func(host int) bool
	reachesCycle = func(host int) bool {
		if state[host] == unvisited {
			state[host] = visiting
			if !slices.ContainsFunc(l.jumps[host], reachesCycle) {
				state[host] = visited
			}
		}
		return state[host] == visiting
	}
	for jump := range l.jumps {
		if len(l.jumpTargets[jump]) > 0 && reachesCycle(jump) {
			return jump, true
		}
	}
	return 0, false
}

// waitUntil calls try with l.mu held, and calls it again after each release until it returns true.
func (l *jumpLocks) waitUntil(ctx context.Context, try func() bool) error {
	for {
		l.mu.Lock()
		done := try()
		released := l.released
		l.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
		}
	}
}

// acquireJumps waits until none of a host's jump hosts is rebooting, and keeps them from starting to reboot.
// It locks all of them in one step, because locking them one by one could deadlock.
func (l *jumpLocks) acquireJumps(ctx context.Context, host int) error {
	return l.waitUntil(ctx, func() bool {
		if slices.ContainsFunc(l.jumps[host], func(jump int) bool { return l.rebooting[jump] }) {
			return false
		}
		for _, jump := range l.jumps[host] {
			l.users[jump]++
		}
		return true
	})
}

// lockForReboot waits until no other host uses this one as a jump host, and keeps others from starting to use it.
func (l *jumpLocks) lockForReboot(ctx context.Context, host int) error {
	return l.waitUntil(ctx, func() bool {
		l.rebooting[host] = l.users[host] == 0
		return l.rebooting[host]
	})
}

// release undoes acquireJumps and lockForReboot at the end of a host's run.
// If the host was locked for a reboot, release first drops the connections that went through it.
func (l *jumpLocks) release(host int, c *connect.Connector) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rebooting[host] && len(l.jumpTargets[host]) > 0 {
		isRebooted := func(t *login.Target) bool { return slices.Contains(l.jumpTargets[host], t) }
		c.DropJumps(func(t *login.Target) bool {
			return isRebooted(t) || slices.ContainsFunc(allJumps(t), isRebooted)
		})
	}
	delete(l.rebooting, host)
	for _, jump := range l.jumps[host] {
		l.users[jump]--
	}
	close(l.released)
	l.released = make(chan struct{})
}

// jumpLocksFor returns nil unless hosts may be rebooted. It refuses hosts that would wait for each other.
func (r Rollout) jumpLocksFor(hosts []*roster.Host, logins []connect.Login) (*jumpLocks, error) {
	if r.Reboot == nil {
		return nil, nil
	}
	locks := newJumpLocks(hosts, logins)
	if i, found := locks.findCycle(); found {
		return nil, errs.OfKind(ErrConfig, fmt.Errorf("%s and another host are reached through each other, "+
			"so each would wait for the other to reboot; give them separate runs", hosts[i].Name))
	}
	return locks, nil
}
