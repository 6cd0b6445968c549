package sandbox

import (
	"fmt"
	"slices"
	"strconv"
)

func (c balancingCall) serveAutoScaling() (any, *Fault) {
	groups := slices.DeleteFunc(slices.Clone(c.groups), func(g *ScalingGroup) bool {
		isNamed := c.Filter == "" || g.Name == c.Filter
		return g.Driver != "ec2" || g.Account != c.Account || g.Place != c.Place || !isNamed
	})
	switch {
	case c.Action == "DescribeAutoScalingInstances":
		return c.describeScalingInstances(groups)
	case c.Action == "DescribeAutoScalingGroups":
		return c.describeScalingGroups(groups), nil
	case len(groups) != 1:
		return nil, invalid("AutoScalingGroup name not found")
	}
	g := groups[0]
	processes := c.list("ScalingProcesses", "")
	switch c.Action {
	case "DescribeInstanceRefreshes":
		return describeRefreshes(g), nil
	case "EnterStandby":
		return struct{}{}, c.enterStandby(g)
	case "ExitStandby":
		return struct{}{}, c.exitStandby(g)
	case "UpdateAutoScalingGroup":
		g.MinSize, _ = strconv.Atoi(c.form.FormValue("MinSize"))
		c.resize(g, max(g.desired, g.MinSize))
	case "SuspendProcesses":
		if len(processes) == 0 {
			processes = []string{"Launch", "Terminate", "HealthCheck", "AZRebalance", "AddToLoadBalancer"}
		}
		g.Suspended = slices.Compact(slices.Sorted(slices.Values(append(processes, g.Suspended...))))
	case "ResumeProcesses":
		g.Suspended = slices.DeleteFunc(g.Suspended, func(p string) bool {
			return len(processes) == 0 || slices.Contains(processes, p)
		})
	default:
		return nil, BadRequest("InvalidAction")
	}
	return struct{}{}, nil
}

// resize raises the desired capacity. The sandbox only notes the launches that this would cause.
func (c balancingCall) resize(g *ScalingGroup, desired int) {
	if desired > g.desired {
		c.events = append(c.events, fmt.Sprintf("%s launched %d", g.Name, desired-g.desired))
	}
	g.desired = desired
}

// membersIn returns the members that a request names. All must be in one state.
func (c balancingCall) membersIn(g *ScalingGroup, state string) (members []*groupMember, _ *Fault) {
	for _, id := range c.list("InstanceIds", "") {
		m := g.member(id)
		if m == nil || m.state != state {
			return nil, invalid("The instance %s is not in %s.", id, state)
		}
		members = append(members, m)
	}
	if len(members) == 0 {
		return nil, invalid("At least one instance is required.")
	}
	return members, nil
}

func (c balancingCall) enterStandby(g *ScalingGroup) *Fault {
	members, fault := c.membersIn(g, inService)
	switch {
	case fault != nil:
		return fault
	case g.desired-len(members) < g.MinSize:
		return invalid("AutoScalingGroup %s has min-size=%d, max-size=%d, and desired-size=%d.",
			g.Name, g.MinSize, g.MaxSize, g.desired)
	}
	g.desired -= len(members)
	if c.form.FormValue("ShouldDecrementDesiredCapacity") != "true" {
		c.resize(g, g.desired+len(members))
	}
	for _, m := range members {
		m.enter(enteringStandby)
		for _, name := range g.Pools {
			c.poolNamed(name).deregister(m.id, 0)
		}
	}
	return nil
}

func (c balancingCall) exitStandby(g *ScalingGroup) *Fault {
	members, fault := c.membersIn(g, standby)
	switch {
	case fault != nil:
		return fault
	case g.desired+len(members) > g.MaxSize:
		return invalid("AutoScalingGroup %s has max-size=%d and desired-size=%d.", g.Name, g.MaxSize, g.desired)
	}
	g.desired += len(members)
	for _, m := range members {
		m.enter(pending)
		for _, name := range g.Pools {
			c.poolNamed(name).register(m.id, m.id, 0)
		}
	}
	return nil
}

type scalingInstance struct {
	ID     string `xml:"InstanceId"`
	Group  string `xml:"AutoScalingGroupName"`
	Zone   string `xml:"AvailabilityZone"`
	State  string `xml:"LifecycleState"`
	Health string `xml:"HealthStatus"`
}

func (g *ScalingGroup) instances() (instances []scalingInstance) {
	for _, m := range g.members {
		instances = append(instances, scalingInstance{m.id, g.Name, m.zone, m.state, "Healthy"})
	}
	return instances
}

func (c balancingCall) describeScalingInstances(groups []*ScalingGroup) (any, *Fault) {
	ids := c.list("InstanceIds", "")
	if len(ids) > 50 {
		return nil, invalid("The number of instance ids that may be passed in is limited to 50")
	}
	var reply struct {
		Instances []scalingInstance `xml:"AutoScalingInstances>member"`
	}
	for _, g := range groups {
		isOther := func(in scalingInstance) bool { return !slices.Contains(ids, in.ID) }
		reply.Instances = append(reply.Instances, slices.DeleteFunc(g.instances(), isOther)...)
	}
	return reply, nil
}

func (c balancingCall) describeScalingGroups(groups []*ScalingGroup) any {
	type process struct{ ProcessName string }
	type group struct {
		ARN                               string `xml:"AutoScalingGroupARN"`
		Name                              string `xml:"AutoScalingGroupName"`
		MinSize, MaxSize, DesiredCapacity int
		HealthCheckType                   string
		Zones                             []string          `xml:"AvailabilityZones>member"`
		TargetGroups                      []string          `xml:"TargetGroupARNs>member"`
		Classic                           []string          `xml:"LoadBalancerNames>member,omitempty"`
		Suspended                         []process         `xml:"SuspendedProcesses>member"`
		Instances                         []scalingInstance `xml:"Instances>member"`
	}
	var reply struct {
		Groups []group `xml:"AutoScalingGroups>member"`
	}
	for _, g := range groups {
		const arn = "arn:aws:autoscaling:%s:%s:autoScalingGroup:0:autoScalingGroupName/%s"
		out := group{
			ARN:             fmt.Sprintf(arn, g.Place, g.Account, g.Name),
			Name:            g.Name,
			MinSize:         g.MinSize,
			MaxSize:         g.MaxSize,
			DesiredCapacity: g.desired,
			HealthCheckType: "EC2",
			Zones:           g.zones,
			Classic:         []string{g.ClassicBalancer},
			Instances:       g.instances(),
		}
		if g.Heals {
			out.HealthCheckType = "ELB"
		}
		for _, name := range g.Pools {
			out.TargetGroups = append(out.TargetGroups, c.poolNamed(name).arn())
		}
		for _, name := range g.Suspended {
			out.Suspended = append(out.Suspended, process{name})
		}
		reply.Groups = append(reply.Groups, out)
	}
	return reply
}

func describeRefreshes(g *ScalingGroup) any {
	type refresh struct{ Status string }
	var reply struct {
		Refreshes []refresh `xml:"InstanceRefreshes>member"`
	}
	if g.Refresh != "" {
		reply.Refreshes = []refresh{{g.Refresh}}
	}
	return reply
}
