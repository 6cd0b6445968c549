package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A ScalingGroup is an Auto Scaling group, or a managed instance group of GCE.
// Its members are the running instances that name it as their ScalingGroup when it is added.
type ScalingGroup struct {
	Driver, Account, Name string
	// Place is a region for AWS, and a zone or a region for GCE.
	Place string
	// MaxSize is the number of members if it is zero.
	MinSize, MaxSize int
	// Pools are the group's own target groups, which its members join and leave with it.
	Pools []string
	// ClassicBalancer, if set, is the name of a Classic Load Balancer of the group.
	ClassicBalancer string
	// Heals is set if the group replaces an instance that fails its health checks, as any reboot makes it do.
	Heals bool
	// Suspended holds the names of the suspended processes. Refresh is the status of the latest instance refresh.
	Suspended []string
	Refresh   string

	desired int
	zones   []string
	members []*groupMember
}

type groupMember struct {
	id, zone, state string
	// since is when the member entered its state.
	since time.Time
}

// The lifecycle states of a member.
const (
	inService       = "InService"
	enteringStandby = "EnteringStandby"
	standby         = "Standby"
	pending         = "Pending"
)

// pendingTime is how long an instance takes to leave standby.
const pendingTime = 200 * time.Millisecond

// AddScalingGroup adds a group, and makes its members join its pools.
func (c *Cloud) AddScalingGroup(g ScalingGroup) {
	for _, in := range c.currentState().Instances {
		if in.Driver != g.Driver || in.ScalingGroup != g.Name || in.State != "running" {
			continue
		}
		g.members = append(g.members, &groupMember{id: in.ID, zone: in.Zone, state: inService, since: time.Now()})
		if !slices.Contains(g.zones, in.Zone) {
			g.zones = append(g.zones, in.Zone)
		}
		for _, pool := range g.Pools {
			c.Join(pool, in.ID, "", 0)
		}
	}
	g.desired = len(g.members)
	g.MaxSize = max(g.MaxSize, g.desired)
	c.balance(func(b *balancing, _ *State) { b.groups = append(b.groups, &g) })
}

// UpdateScalingGroup changes a group's settings, as someone other than roster would.
func (c *Cloud) UpdateScalingGroup(name string, change func(*ScalingGroup)) {
	c.balance(func(b *balancing, _ *State) {
		change(b.groups[slices.IndexFunc(b.groups, func(g *ScalingGroup) bool { return g.Name == name })])
	})
}

// DescribeBalancing returns a line for each pool and scaling group. Further lines say what the cloud has done by itself,
// such as replacing an instance.
func (c *Cloud) DescribeBalancing() (lines []string) {
	c.balance(func(b *balancing, s *State) {
		for _, p := range b.pools {
			var members []string
			for _, t := range p.current() {
				members = append(members, fmt.Sprintf("%s:%d=%s", s.nameOf(t.instanceID), t.port, p.stateOf(t, s)))
			}
			slices.Sort(members)
			lines = append(lines, strings.Join(append([]string{"pool", p.Name}, members...), " "))
		}
		for _, g := range b.groups {
			line := fmt.Sprintf("group %s min=%d desired=%d suspended=%s", g.Name, g.MinSize, g.desired, g.Suspended)
			for _, m := range g.members {
				line += " " + s.nameOf(m.id) + "=" + m.state
			}
			lines = append(lines, line)
		}
		lines = append(lines, b.events...)
	})
	return lines
}

func (s *State) nameOf(id string) string {
	if in := s.instance(id); in != nil {
		return in.Name
	}
	return id
}

func (g *ScalingGroup) member(id string) *groupMember {
	if i := slices.IndexFunc(g.members, func(m *groupMember) bool { return m.id == id }); i >= 0 {
		return g.members[i]
	}
	return nil
}

func (m *groupMember) enter(state string) {
	m.state = state
	m.since = time.Now()
}

// advance does what the group would have done by itself by now.
func (g *ScalingGroup) advance(c *Cloud) {
	s := c.currentState()
	g.members = slices.DeleteFunc(g.members, func(m *groupMember) bool { return s.instance(m.id) == nil })
	for _, m := range slices.Clone(g.members) {
		isRegistered := func(name string) bool { return c.balancing.poolNamed(name).find(m.id, 0) != nil }
		switch {
		case m.state == enteringStandby && !slices.ContainsFunc(g.Pools, isRegistered):
			m.enter(standby)
		case m.state == pending && time.Since(m.since) >= pendingTime:
			m.enter(inService)
		case m.state == inService && g.Heals && !slices.Contains(g.Suspended, "HealthCheck"):
			_, upAt := s.instance(m.id).lastDowntime()
			wasDeregistered := slices.ContainsFunc(g.Pools, func(name string) bool { return !isRegistered(name) })
			if upAt.After(m.since) || wasDeregistered {
				g.terminate(c, m, "for failing its health checks")
			}
		}
	}
	if m := g.surplusMember(); m != nil {
		g.terminate(c, m, "to balance the zones")
		g.Suspended = append(g.Suspended, "AZRebalance") // the sandbox launches no replacement, so it would never stop
	}
}

// surplusMember returns the member that AZRebalance would terminate, or nil.
func (g *ScalingGroup) surplusMember() *groupMember {
	if g.Driver != "ec2" || slices.Contains(g.Suspended, "AZRebalance") || len(g.zones) == 0 {
		return nil
	}
	sizes := map[string]int{}
	for _, zone := range g.zones {
		sizes[zone] = 0
	}
	for _, m := range g.members {
		if m.state == inService || m.state == pending {
			sizes[m.zone]++
		}
	}
	smallest := slices.Min(slices.Collect(maps.Values(sizes)))
	for _, m := range g.members {
		if m.state == inService && sizes[m.zone] > smallest+1 {
			return m
		}
	}
	return nil
}

func (g *ScalingGroup) terminate(c *Cloud, m *groupMember, why string) {
	b := &c.balancing
	b.events = append(b.events, fmt.Sprintf("%s terminated %s %s", g.Name, c.currentState().nameOf(m.id), why))
	g.members = slices.DeleteFunc(g.members, func(other *groupMember) bool { return other == m })
	for _, name := range g.Pools {
		b.poolNamed(name).deregister(m.id, 0)
	}
	c.Update(func(s *State) { s.instance(m.id).State = "terminated" })
}
