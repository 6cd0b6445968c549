package sandbox

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/time/rate"
)

// The versions by which a request names its API.
const (
	elbVersion         = "2015-12-01"
	autoScalingVersion = "2011-01-01"
)

func isBalancingCall(r *http.Request) bool {
	return r.FormValue("Version") == elbVersion || r.FormValue("Version") == autoScalingVersion
}

// A balancingCall is one request to Elastic Load Balancing or Auto Scaling.
type balancingCall struct {
	*balancing
	Request
	state *State
	form  *http.Request
}

// serveBalancing serves Elastic Load Balancing and Auto Scaling.
func (c *Cloud) serveBalancing(w http.ResponseWriter, r *http.Request, request Request) {
	request.Action = r.FormValue("Action")
	request.Page = parseCursor(r.FormValue("Marker")).page
	request.Filter = poolNameIn(r.FormValue("TargetGroupArn")) + r.FormValue("AutoScalingGroupName") +
		r.FormValue("AutoScalingGroupNames.member.1")
	_, fault := c.BeginRequest(r, request)
	var result any
	if fault.Status == 0 || fault.Late {
		c.balance(func(b *balancing, s *State) {
			call := balancingCall{balancing: b, Request: request, state: s, form: r}
			serve := call.serveAutoScaling
			if r.FormValue("Version") == elbVersion {
				serve = call.serveELB
			}
			var failure *Fault
			result, failure = serve()
			fault = cmp.Or(failure, fault)
		})
	}
	if fault.Status != 0 {
		writeAWSError(w, r, fault)
		return
	}
	fmt.Fprintf(w, "<%sResponse>", request.Action)
	_ = xml.NewEncoder(w).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: request.Action + "Result"}})
	fmt.Fprintf(w, "</%sResponse>", request.Action)
}

// list returns the values of a list in the request. field is "", or the name of a field of its elements.
func (c balancingCall) list(name, field string) (values []string) {
	for i := 1; ; i++ {
		key := strings.TrimSuffix(fmt.Sprint(name, ".member.", i, ".", field), ".")
		if !c.form.Form.Has(key) {
			return values
		}
		values = append(values, c.form.FormValue(key))
	}
}

func invalid(format string, args ...any) *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: "ValidationError", Message: fmt.Sprintf(format, args...)}
}

// isThrottled applies the quotas of an account in a region.
func (c balancingCall) isThrottled() bool {
	key := c.Account + c.Place + " changes"
	quota := rate.NewLimiter(4, 20)
	if strings.HasPrefix(c.Action, "Describe") {
		key = c.Account + c.Place + " reads"
		quota = rate.NewLimiter(10, 40)
	}
	c.quotas[key] = cmp.Or(c.quotas[key], quota)
	if c.quotas[key].Allow() {
		return false
	}
	c.throttled++
	return true
}

func (p *Pool) arn() string {
	return fmt.Sprintf("arn:aws:elasticloadbalancing:%s:%s:targetgroup/%s/0123456789abcdef", p.Place, p.Account, p.Name)
}

func poolNameIn(arn string) string {
	_, rest, _ := strings.Cut(arn, ":targetgroup/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func (c balancingCall) serveELB() (any, *Fault) {
	if c.isThrottled() {
		return nil, BadRequest("Throttling")
	}
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p *Pool) bool {
		return p.Driver != "ec2" || p.Account != c.Account || p.Place != c.Place
	})
	if c.Action == "DescribeTargetGroups" {
		return c.describeTargetGroups(pools), nil
	}
	pool := c.poolNamed(c.Filter)
	switch {
	case !slices.Contains(pools, pool):
		return nil, BadRequest("TargetGroupNotFound")
	case c.Action == "DescribeTargetHealth":
		return c.describeTargetHealth(pool), nil
	case c.Action == "RegisterTargets", c.Action == "DeregisterTargets":
		return struct{}{}, c.changeTargets(pool)
	}
	return nil, BadRequest("InvalidAction")
}

func (c balancingCall) describeTargetGroups(pools []*Pool) any {
	type targetGroup struct {
		ARN       string `xml:"TargetGroupArn"`
		Name      string `xml:"TargetGroupName"`
		Type      string `xml:"TargetType"`
		VPC       string `xml:"VpcId"`
		Port      int
		Interval  int `xml:"HealthCheckIntervalSeconds"`
		Threshold int `xml:"HealthyThresholdCount"`
	}
	var reply struct {
		Groups     []targetGroup `xml:"TargetGroups>member"`
		NextMarker string        `xml:",omitempty"`
	}
	position := parseCursor(c.form.FormValue("Marker"))
	pools, reply.NextMarker = paginate(position, c.state, pools, c.form.FormValue("PageSize"), new(Fault))
	for _, p := range pools {
		group := targetGroup{p.arn(), p.Name, "instance", p.VPC, p.Port, int(p.Interval.Seconds()), 2}
		if p.ByIP {
			group.Type = "ip"
		}
		reply.Groups = append(reply.Groups, group)
	}
	return reply
}

var targetReasons = map[string]string{
	targetInitial:   "Elb.RegistrationInProgress",
	targetUnhealthy: "Target.FailedHealthChecks",
	targetDraining:  "Target.DeregistrationInProgress",
	targetUnused:    "Target.NotInUse",
	targetUnchecked: "Target.HealthCheckDisabled",
}

func (c balancingCall) describeTargetHealth(pool *Pool) any {
	type description struct {
		ID     string `xml:"Target>Id"`
		Port   int    `xml:"Target>Port"`
		State  string `xml:"TargetHealth>State"`
		Reason string `xml:"TargetHealth>Reason,omitempty"`
	}
	var reply struct {
		Targets []description `xml:"TargetHealthDescriptions>member"`
	}
	for _, t := range pool.current() {
		state := pool.stateOf(t, c.state)
		reply.Targets = append(reply.Targets, description{t.id, t.port, state, targetReasons[state]})
	}
	return reply
}

func (c balancingCall) changeTargets(pool *Pool) *Fault {
	ids := c.list("Targets", "Id")
	if len(ids) == 0 {
		return invalid("Targets must be specified")
	}
	for i, id := range ids {
		port, _ := strconv.Atoi(c.form.FormValue(fmt.Sprint("Targets.member.", i+1, ".Port"))) // none is 0
		if c.Action == "DeregisterTargets" {
			pool.deregister(id, port)
			continue
		}
		owner := slices.IndexFunc(c.state.Instances, func(in Instance) bool {
			isNamed := slices.Contains(append([]string{in.ID, in.PrivateIP, in.IPv6}, in.OtherIPs...), id)
			return isNamed && in.Network == pool.VPC && in.State == "running"
		})
		if owner < 0 {
			return BadRequest("InvalidTarget")
		}
		pool.register(id, c.state.Instances[owner].ID, port)
	}
	return nil
}
