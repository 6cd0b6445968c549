package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

// This file serves GCE's instance groups, backend services and managed groups.

const computeURL = "https://www.googleapis.com/compute/v1/projects/"

// A groupHandler is a googleHandler that reads or changes the load balancers.
type groupHandler func(*balancing, *State, Request, *http.Request, *Fault) any

func (c *Cloud) routeGoogleGroups(route func(pattern, action string, handler googleHandler)) {
	add := func(method, pattern, action string, handler groupHandler) {
		serve := func(_ *State, request Request, r *http.Request, fault *Fault) (reply any) {
			c.balance(func(b *balancing, s *State) { reply = handler(b, s, request, r, fault) })
			return reply
		}
		route(method+" /compute/v1/projects/{project}/"+pattern, action, serve)
	}
	add("GET", "zones/{zone}/instances/-/referrers", "listReferrers", listReferrers)
	add("GET", "aggregated/backendServices", "backendServices", listBackendServices)
	add("POST", "global/backendServices/{name}/getHealth", "getHealth", getHealth)
	add("POST", "regions/{region}/backendServices/{name}/getHealth", "getHealth", getHealth)
	add("POST", "zones/{zone}/instanceGroups/{name}/listInstances", "listInstances", listGroupInstances)
	add("POST", "zones/{zone}/instanceGroups/{name}/addInstances", "addInstances", changeGroupInstances)
	add("POST", "zones/{zone}/instanceGroups/{name}/removeInstances", "removeInstances", changeGroupInstances)
	add("POST", "zones/{zone}/operations/{name}/wait", "waitOperation", waitForOperation)
	add("GET", "zones/{zone}/instanceGroupManagers/{name}", "manager", getManager)
	add("GET", "regions/{region}/instanceGroupManagers/{name}", "manager", getManager)
	const zone = "POST /compute/v1/projects/{project}/zones/{zone}"
	route(zone+"/instanceGroups/{name}/testIamPermissions", "testIamPermissions", testPermissions)
	route(zone+"/instances/{name}/testIamPermissions", "testIamPermissions", testPermissions)
}

func (in *Instance) url() string {
	return computeURL + in.Account + "/zones/" + in.Zone + "/instances/" + in.Name
}

func groupURL(project, place, name string) string {
	scope := "/regions/"
	if gceZone.MatchString(place) {
		scope = "/zones/"
	}
	return computeURL + project + scope + place + "/instanceGroups/" + name
}

func regionOfZone(zone string) string { return zone[:max(strings.LastIndex(zone, "-"), 0)] }

// gcePool returns the pool that a request names, or nil.
func (b *balancing) gcePool(request Request, r *http.Request) *Pool {
	p := b.poolNamed(r.PathValue("name"))
	if p == nil || p.Driver != "gce" || p.Account != request.Account || p.Place != request.Place {
		return nil
	}
	return p
}

// listed returns the members that the API shows. One that is draining is no longer among them.
func (p *Pool) listed(s *State) []*target {
	return slices.DeleteFunc(slices.Clone(p.current()), func(t *target) bool {
		return !t.removedAt.IsZero() || s.instance(t.instanceID) == nil
	})
}

func listReferrers(b *balancing, s *State, request Request, r *http.Request, fault *Fault) any {
	var all []Object
	add := func(instanceID, group string) {
		if in := s.instance(instanceID); in.Driver == "gce" && in.Account == request.Account && in.Zone == request.Place {
			all = append(all, Object{"referenceType": "MEMBER_OF", "referrer": group, "target": in.url()})
		}
	}
	for _, p := range b.pools {
		for _, t := range p.listed(s) {
			add(t.instanceID, groupURL(p.Account, p.Place, p.Name))
		}
	}
	for _, g := range b.groups {
		for _, m := range g.members {
			add(m.id, groupURL(g.Account, g.Place, g.Name))
		}
	}
	page, next := paginate(parseCursor(r.FormValue("pageToken")), s, all, r.FormValue("maxResults"), fault)
	return Object{"kind": "compute#instanceListReferrers", "items": page, "nextPageToken": next}
}

func listBackendServices(b *balancing, _ *State, request Request, _ *http.Request, fault *Fault) any {
	backends := map[string][]Object{}
	byScope := map[string][]Object{}
	for _, p := range b.pools {
		if p.Driver == "gce" && p.Account == request.Account && !p.Unused {
			backends[p.service()] = append(backends[p.service()], Object{"group": groupURL(p.Account, p.Place, p.Name)})
		}
	}
	for _, p := range b.pools {
		if backends[p.service()] == nil {
			continue
		}
		scope := "global"
		if p.Regional {
			scope = "regions/" + regionOfZone(p.Place)
		}
		byScope[scope] = append(byScope[scope], Object{
			"name":               p.service(),
			"selfLink":           computeURL + p.Account + "/" + scope + "/backendServices/" + p.service(),
			"backends":           backends[p.service()],
			"connectionDraining": Object{"drainingTimeoutSec": int(p.Delay.Seconds())},
		})
		delete(backends, p.service())
	}
	items := Object{}
	for scope, services := range byScope {
		items[scope] = Object{"backendServices": services}
	}
	reply := Object{"kind": "compute#backendServiceAggregatedList", "items": items}
	if fault.Unreachable != "" {
		reply["unreachables"] = []string{"regions/" + fault.Unreachable}
	}
	return reply
}

func (p *Pool) service() string { return cmp.Or(p.Service, p.Name) }

func getHealth(b *balancing, s *State, _ Request, r *http.Request, _ *Fault) any {
	var body struct{ Group string }
	_ = json.NewDecoder(r.Body).Decode(&body) // a missing group fails below
	p := b.poolNamed(path.Base(body.Group))
	if p == nil || p.service() != r.PathValue("name") || p.Regional != (r.PathValue("region") != "") {
		return nil
	}
	var statuses []Object
	for _, t := range p.listed(s) {
		state := "UNHEALTHY"
		if p.stateOf(t, s) == targetHealthy {
			state = "HEALTHY"
		}
		statuses = append(statuses, Object{"instance": s.instance(t.instanceID).url(), "healthState": state})
	}
	return Object{"kind": "compute#backendServiceGroupHealth", "healthStatus": statuses}
}

func listGroupInstances(b *balancing, s *State, request Request, r *http.Request, fault *Fault) any {
	p := b.gcePool(request, r)
	if p == nil {
		return nil
	}
	var all []Object
	for _, t := range p.listed(s) {
		all = append(all, Object{"instance": s.instance(t.instanceID).url()})
	}
	page, next := paginate(parseCursor(r.FormValue("pageToken")), s, all, r.FormValue("maxResults"), fault)
	return Object{"kind": "compute#instanceGroupsListInstances", "items": page, "nextPageToken": next}
}

// changeGroupInstances makes the change at once, and returns an operation that is still running.
func changeGroupInstances(b *balancing, s *State, request Request, r *http.Request, fault *Fault) any {
	var body struct{ Instances []struct{ Instance string } }
	p := b.gcePool(request, r)
	if p == nil || json.NewDecoder(r.Body).Decode(&body) != nil || len(body.Instances) != 1 {
		return nil
	}
	i := slices.IndexFunc(s.Instances, func(in Instance) bool { return in.url() == body.Instances[0].Instance })
	if i < 0 {
		return nil
	}
	id := s.Instances[i].ID
	isMember := slices.ContainsFunc(p.listed(s), func(t *target) bool { return t.instanceID == id })
	switch isAdded := request.Action == "addInstances"; {
	case isAdded && isMember:
		*fault = *BadRequest("memberAlreadyExists")
		return nil
	case isAdded:
		p.register(id, id, 0)
	case isMember:
		p.deregister(id, 0)
	default:
		*fault = *BadRequest("memberNotFound")
		return nil
	}
	name := fmt.Sprint("operation-", len(b.operations))
	b.operations[name] = 0
	return Object{"kind": "compute#operation", "name": name, "status": "RUNNING"}
}

// waitForOperation returns too early the first time, as the real call may.
func waitForOperation(b *balancing, _ *State, _ Request, r *http.Request, _ *Fault) any {
	name := r.PathValue("name")
	waits, exists := b.operations[name]
	if !exists {
		return nil
	}
	b.operations[name]++
	status := "DONE"
	if waits == 0 {
		status = "RUNNING"
	}
	return Object{"kind": "compute#operation", "name": name, "status": status}
}

func getManager(b *balancing, _ *State, request Request, r *http.Request, _ *Fault) any {
	for _, g := range b.groups {
		if g.Driver != "gce" || g.Name != r.PathValue("name") || g.Place != request.Place+r.PathValue("region") {
			continue
		}
		manager := Object{"name": g.Name}
		if g.Heals {
			manager["autoHealingPolicies"] = []Object{{"healthCheck": computeURL + g.Account + "/global/healthChecks/web"}}
		}
		if slices.Contains(g.Suspended, "HealthCheck") {
			manager["instanceLifecyclePolicy"] = Object{"onFailedHealthCheck": "DO_NOTHING"}
		}
		return manager
	}
	return nil
}
