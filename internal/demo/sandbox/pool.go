package sandbox

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// This file models load balancers. A member's state is worked out from the clock, so nothing runs in the background.

// A Pool is the set of instances that a load balancer sends traffic to: an AWS target group, or a GCE instance group
// with its backend service.
type Pool struct {
	Driver, Account, Name string
	// Place is a region for AWS, and a zone for GCE.
	Place, VPC string
	// Port is the pool's own port. ByIP is set if its members are addresses.
	Port int
	ByIP bool
	// Delay is how long a member drains. It still gets new requests for the first half of that time.
	Delay time.Duration
	// Interval is the time between health checks. Two make a member healthy or unhealthy. The default is 100 ms.
	Interval time.Duration
	// Unused is set if no load balancer uses the pool, and NoChecks if its health checks are turned off.
	Unused, NoChecks bool
	// Service names a GCE pool's backend service. The default is the pool's name. Regional is set if that is of one region.
	Service  string
	Regional bool

	targets []*target
}

// A target is one member of a pool.
type target struct {
	// id is the instance's id, or one of its addresses.
	id, instanceID string
	port           int
	// addedAt is zero for a member that has always been there.
	addedAt, removedAt time.Time
}

// The states of a target, as AWS names them.
const (
	targetInitial   = "initial"
	targetHealthy   = "healthy"
	targetUnhealthy = "unhealthy"
	targetDraining  = "draining"
	targetUnused    = "unused"
	targetUnchecked = "unavailable"
)

// balancing is the state of the cloud's pools and scaling groups. Unlike a State, it is changed by requests.
type balancing struct {
	mu     sync.Mutex
	pools  []*Pool
	groups []*ScalingGroup
	// quotas holds AWS's rate limits, by account, region and kind of call.
	quotas    map[string]*rate.Limiter
	throttled int
	// operations counts the waits on each of Google's operations.
	operations map[string]int
	events     []string
}

// balance calls use with the state as it is now.
func (c *Cloud) balance(use func(*balancing, *State)) {
	b := &c.balancing
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.groups {
		g.advance(c)
	}
	use(b, c.currentState())
}

// AddPool adds a pool that has no members.
func (c *Cloud) AddPool(p Pool) {
	c.balance(func(b *balancing, _ *State) { b.pools = append(b.pools, &p) })
}

// Join makes an instance a member of a pool, with no wait for its health checks.
// address is "" unless the pool is ByIP, and port is 0 for the pool's own.
func (c *Cloud) Join(pool, instanceID, address string, port int) {
	c.balance(func(b *balancing, _ *State) {
		p := b.poolNamed(pool)
		p.register(cmp.Or(address, instanceID), instanceID, port).addedAt = time.Time{}
	})
}

// Leave begins to drain an instance from a pool, as someone other than roster would.
func (c *Cloud) Leave(pool, instanceID string) {
	c.balance(func(b *balancing, _ *State) {
		p := b.poolNamed(pool)
		for _, t := range p.current() {
			if t.instanceID == instanceID {
				p.deregister(t.id, t.port)
			}
		}
	})
}

// Serving returns the ids of the instances that a pool's load balancer sends new requests to.
func (c *Cloud) Serving(pool string) (ids []string) {
	c.balance(func(b *balancing, s *State) {
		p := b.poolNamed(pool)
		var others []string
		for _, t := range p.current() {
			switch state := p.stateOf(t, s); {
			case state == targetHealthy, state == targetUnchecked, state == targetDraining && time.Since(t.removedAt) < p.Delay/2:
				ids = append(ids, t.instanceID)
			case state == targetUnhealthy:
				others = append(others, t.instanceID)
			}
		}
		if len(ids) == 0 {
			ids = others // a load balancer with no healthy member tries them all
		}
	})
	return ids
}

// Throttled returns how many requests to Elastic Load Balancing have been throttled.
func (c *Cloud) Throttled() (n int) {
	c.balance(func(b *balancing, _ *State) { n = b.throttled })
	return n
}

func (b *balancing) poolNamed(name string) *Pool {
	if i := slices.IndexFunc(b.pools, func(p *Pool) bool { return p.Name == name }); i >= 0 {
		return b.pools[i]
	}
	return nil
}

// verdictTime is how long the health checks take to notice a change.
func (p *Pool) verdictTime() time.Duration { return 2 * cmp.Or(p.Interval, 100*time.Millisecond) }

// current returns the members, including those that are draining.
func (p *Pool) current() []*target {
	p.targets = slices.DeleteFunc(p.targets, func(t *target) bool {
		return !t.removedAt.IsZero() && time.Since(t.removedAt) >= p.Delay
	})
	return p.targets
}

func (p *Pool) find(id string, port int) *target {
	for _, t := range p.current() {
		if t.id == id && t.port == cmp.Or(port, p.Port) {
			return t
		}
	}
	return nil
}

// register adds a member, or ends its draining. It does nothing to any other member.
func (p *Pool) register(id, instanceID string, port int) *target {
	t := p.find(id, port)
	if t == nil {
		t = &target{id: id, instanceID: instanceID, port: cmp.Or(port, p.Port), addedAt: time.Now()}
		p.targets = append(p.targets, t)
	}
	if !t.removedAt.IsZero() {
		t.removedAt = time.Time{}
		t.addedAt = time.Now()
	}
	return t
}

// deregister does nothing if there is no such member. That is so if the port is left out, and is not the pool's own.
func (p *Pool) deregister(id string, port int) {
	if t := p.find(id, port); t != nil && t.removedAt.IsZero() {
		t.removedAt = time.Now()
	}
}

func (p *Pool) stateOf(t *target, s *State) string {
	in := s.instance(t.instanceID)
	switch {
	case !t.removedAt.IsZero():
		return targetDraining
	case p.Unused || in == nil || in.State != "running":
		return targetUnused
	case p.NoChecks:
		return targetUnchecked
	case time.Since(t.addedAt) < p.verdictTime():
		return targetInitial
	}
	downAt, upAt := in.lastDowntime()
	noticed := time.Now().Add(-p.verdictTime())
	if in.Sick || noticed.After(downAt) && noticed.Before(upAt) {
		return targetUnhealthy
	}
	return targetHealthy
}

func (s *State) instance(id string) *Instance {
	if i := slices.IndexFunc(s.Instances, func(in Instance) bool { return in.ID == id }); i >= 0 {
		return &s.Instances[i]
	}
	return nil
}

// lastDowntime returns when the instance's latest reboot began and ends. Both are zero if it has had none.
func (in *Instance) lastDowntime() (downAt, upAt time.Time) {
	if in.Host == nil {
		return downAt, upAt
	}
	latest := in.Host.boot.Load()
	return latest.downAt, latest.upAt
}
