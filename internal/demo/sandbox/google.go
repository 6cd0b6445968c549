package sandbox

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An Object is a JSON object in a reply. A map is enough, because the sandbox never reads a reply back.
type Object = map[string]any

// AccessToken is the only access token that the sandbox's Google APIs accept, until an hour has passed.
const AccessToken = "sandbox-access-token"

// A googleHandler returns the reply to one call to a Google API, or nil for HTTP 404.
type googleHandler func(*State, Request, *http.Request, *Fault) any

func (c *Cloud) routeGoogle(mux *http.ServeMux) {
	route := func(pattern, action string, handler googleHandler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serveGoogle(w, r, action, handler) })
	}
	route("POST /token", "token", issueToken)
	route("GET /oauth2/v2/userinfo", "userinfo", userInfo)
	route("GET /v1/users/{email}/loginProfile", "loginProfile", loginProfile)
	route("GET /v3/projects", "projects", listProjects)
	route("GET /v3/folders", "folders", listFolders)
	route("POST /v1/projects/{project}/iap_tunnel/zones/{zone}/instances/{call}", "testIamPermissions", testPermissions)

	const project = "GET /compute/v1/projects/{project}"
	route(project, "project", getProject)
	route(project+"/aggregated/instances", "aggregatedList", c.aggregatedList)
	route(project+"/zones", "zones", listZones)
	route(project+"/zones/{zone}/instances", "list", c.zonalList)
	route(project+"/zones/{zone}/instances/{name}/getGuestAttributes", "guestAttributes", guestAttributes)

	c.routeGoogleGroups(route)

	// A client contacts the metadata server only if it has no other credentials. This one has none to give.
	mux.HandleFunc("GET /computeMetadata/", func(w http.ResponseWriter, r *http.Request) {
		c.BeginRequest(r, Request{Action: "metadata"})
		http.NotFound(w, r)
	})
}

func (c *Cloud) serveGoogle(w http.ResponseWriter, r *http.Request, action string, handler googleHandler) {
	request := Request{
		Action:       action,
		Account:      cmp.Or(r.PathValue("project"), r.FormValue("projectId")),
		Place:        r.PathValue("zone"),
		Page:         parseCursor(r.FormValue("pageToken")).page,
		Filter:       r.FormValue("filter") + r.FormValue("parent"),
		QuotaProject: r.Header.Get("X-Goog-User-Project"),
	}
	s, fault := c.BeginRequest(r, request)
	if action != "token" && !s.HasGoogleToken(r) {
		fault = &Fault{Status: http.StatusUnauthorized, Code: "authError"}
	}
	if problem := validateListing(request, r); problem != "" && fault.Status == 0 {
		fault = &Fault{
			Status:  http.StatusBadRequest,
			Code:    "invalid",
			Message: problem,
		}
	}
	var reply any
	if fault.Status == 0 {
		reply = handler(s, request, r, fault)
	} else if fault.Late {
		handler(s, request, r, new(Fault))
	}
	writeGoogle(w, reply, fault)
}

func issueToken(s *State, _ Request, _ *http.Request, _ *Fault) any {
	seconds := int(s.lifetime(FastTokenLifetime).Seconds())
	return Object{"access_token": s.ofThisHour(AccessToken), "token_type": "Bearer", "expires_in": seconds}
}

func userInfo(*State, Request, *http.Request, *Fault) any { return Object{"email": "ops@example.com"} }

func loginProfile(s *State, request Request, _ *http.Request, _ *Fault) any {
	return Object{"posixAccounts": []Object{
		{"username": "not_primary"},
		{"username": s.OSLogin[request.Account], "primary": true},
	}}
}

func getProject(s *State, request Request, _ *http.Request, _ *Fault) any {
	enabled := strings.ToUpper(strconv.FormatBool(s.OSLogin[request.Account] != ""))
	metadata := []Object{{"key": "enable-oslogin", "value": enabled}}
	return Object{"name": request.Account, "commonInstanceMetadata": Object{"items": metadata}}
}

func listZones(s *State, _ Request, _ *http.Request, _ *Fault) any {
	var zones []Object
	for _, zone := range s.zones() {
		zones = append(zones, Object{"name": zone, "status": "UP"})
	}
	return Object{"items": zones}
}

// writeGoogle writes a reply. If reply is nil, it writes the fault's error, or HTTP 404 if the fault has no status.
func writeGoogle(w http.ResponseWriter, reply any, f *Fault) {
	w.Header().Set("Content-Type", "application/json")
	if reply == nil {
		status := cmp.Or(f.Status, http.StatusNotFound)
		w.WriteHeader(status)
		reply = Object{"error": Object{"code": status, "message": f.Text(), "errors": []Object{{"reason": f.Code}}}}
	}
	if f.Body != "" {
		fmt.Fprint(w, f.Body)
		return
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *State) zones() []string {
	return s.locations("gce", s.Zones, func(in *Instance) string { return in.Zone })
}

// validateListing returns Compute's error message for an invalid request, or "" for a valid one.
func validateListing(request Request, r *http.Request) string {
	switch {
	case gceFilter(r.FormValue("filter")) == nil:
		return "Invalid list filter expression."
	case request.Action == "list" && !gceZone.MatchString(request.Place):
		return "Invalid value for field 'zone'. Unknown zone."
	}
	return ""
}

var gceZone = regexp.MustCompile(`^[a-z-]+\d+-\w+$`)

func (c *Cloud) gcePage(s *State, request Request, r *http.Request, fault *Fault) ([]*Instance, string) {
	matches := gceFilter(request.Filter)
	instances := c.selectInstances(s, request, func(in *Instance) bool {
		inZone := request.Place == "" || in.Zone == request.Place
		return in.Driver == "gce" && in.Account == request.Account && inZone && matches(in)
	})
	return paginate(parseCursor(r.FormValue("pageToken")), s, instances, r.FormValue("maxResults"), fault)
}

func (c *Cloud) aggregatedList(s *State, request Request, r *http.Request, fault *Fault) any {
	page, next := c.gcePage(s, request, r, fault)
	byZone := map[string][]Object{}
	for _, in := range page {
		if in.Zone != fault.Unreachable {
			byZone[in.Zone] = append(byZone[in.Zone], gceInstance(in))
		}
	}
	items := Object{}
	for _, zone := range s.Zones {
		items["zones/"+zone] = Object{"warning": Object{"code": "NO_RESULTS_ON_PAGE"}}
	}
	for zone, instances := range byZone {
		items["zones/"+zone] = Object{"instances": instances}
	}
	reply := Object{"kind": "compute#instanceAggregatedList", "items": items, "nextPageToken": next}
	if fault.Empty {
		delete(reply, "items")
	}
	if fault.Unreachable != "" {
		reply["unreachables"] = []string{"zones/" + fault.Unreachable}
	}
	return reply
}

func (c *Cloud) zonalList(s *State, request Request, r *http.Request, fault *Fault) any {
	if fault.Unreachable == request.Place {
		return Object{"warning": Object{"code": "UNREACHABLE"}}
	}
	page, next := c.gcePage(s, request, r, fault)
	var instances []Object
	for _, in := range page {
		instances = append(instances, gceInstance(in))
	}
	return Object{"kind": "compute#instanceList", "items": instances, "nextPageToken": next}
}

// cpuPlatforms maps an architecture to a cpuPlatform that has it.
var cpuPlatforms = map[string]string{"x86_64": "AMD Milan", "arm64": "Ampere Altra"}

func gceInstance(in *Instance) Object {
	base := computeURL + in.Account
	nic := Object{
		"name":        "nic0",
		"network":     base + "/global/networks/" + in.Network,
		"networkIP":   in.PrivateIP,
		"ipv6Address": in.IPv6,
	}
	if in.Subnet != "" {
		nic["subnetwork"] = base + "/regions/" + regionOfZone(in.Zone) + "/subnetworks/" + in.Subnet
	}
	if in.PublicIP != "" {
		nic["accessConfigs"] = []Object{{"type": "ONE_TO_ONE_NAT", "natIP": in.PublicIP}}
	}
	metadata := []Object{{"key": "startup-script", "value": "export TOKEN=sandbox-metadata-secret"}}
	if in.Profile != "" {
		metadata = append(metadata, Object{"key": "salt-cloud-profile", "value": in.Profile})
	}
	if in.ManagedLogin != nil {
		metadata = append(metadata, Object{"key": "enable-oslogin", "value": strconv.FormatBool(*in.ManagedLogin)})
	}
	if in.ScalingGroup != "" {
		manager := "projects/1/zones/" + in.Zone + "/instanceGroupManagers/" + in.ScalingGroup
		metadata = append(metadata, Object{"key": "created-by", "value": manager})
	}
	zone := base + "/zones/" + in.Zone
	out := Object{
		"id":                in.ID,
		"name":              in.Name,
		"status":            strings.ToUpper(strings.Replace(in.State, "stopped", "terminated", 1)),
		"zone":              zone,
		"machineType":       zone + "/machineTypes/" + in.Type,
		"selfLink":          in.url(),
		"networkInterfaces": []Object{nic},
		"metadata":          Object{"items": metadata},
		"tags":              Object{},
		"scheduling":        Object{"preemptible": in.Lifecycle == "spot"},
		"cpuPlatform":       cpuPlatforms[in.Arch],
	}
	if len(in.Tags) > 0 {
		out["labels"] = in.Tags
	}
	if len(in.NetworkTags) > 0 {
		out["tags"] = Object{"items": in.NetworkTags}
	}
	if in.Identity != "" {
		out["serviceAccounts"] = []Object{{"email": in.Identity}}
	}
	if created, err := time.Parse(time.RFC3339, in.Launched); err == nil {
		pacific := time.FixedZone("Pacific", -7*60*60)
		out["creationTimestamp"] = created.In(pacific).Format("2006-01-02T15:04:05.000-07:00")
	}
	return out
}

func guestAttributes(s *State, request Request, r *http.Request, _ *Fault) any {
	i := slices.IndexFunc(s.Instances, func(in Instance) bool {
		return in.Account == request.Account && in.Zone == request.Place && in.Name == r.PathValue("name")
	})
	if i < 0 || len(s.Instances[i].HostKeys) == 0 {
		return nil
	}
	var items []Object
	for _, key := range s.Instances[i].HostKeys {
		kind, blob, _ := strings.Cut(key, " ")
		items = append(items, Object{"namespace": "hostkeys", "key": kind, "value": blob})
	}
	return Object{"queryValue": Object{"items": items}}
}

// PEMKey returns a service account's private key. The key protects nothing, so it is built from two well-known
// Mersenne primes. Generating random primes would take a quarter of the demo's startup time.
var PEMKey = sync.OnceValue(func() []byte {
	one := big.NewInt(1)
	minusOne := func(n *big.Int) *big.Int { return new(big.Int).Sub(n, one) }
	p := minusOne(new(big.Int).Lsh(one, 607))
	q := minusOne(new(big.Int).Lsh(one, 521))
	const exponent = 65537
	totient := new(big.Int).Mul(minusOne(p), minusOne(q))
	key := &rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: exponent},
		D:         new(big.Int).ModInverse(big.NewInt(exponent), totient),
		Primes:    []*big.Int{p, q},
	}
	key.Precompute()
	if err := key.Validate(); err != nil {
		panic(err) // the numbers are fixed, so any test would show it
	}
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
})

// ServiceAccountKey returns a JSON key file whose tokens come from this cloud.
func (c *Cloud) ServiceAccountKey(project string) []byte {
	key, _ := json.Marshal(map[string]string{
		"type":           "service_account",
		"project_id":     project,
		"private_key_id": "sandbox",
		"private_key":    string(PEMKey()),
		"client_email":   "roster@" + project + ".iam.gserviceaccount.com",
		"token_uri":      c.URL() + "/token",
	})
	return key
}
