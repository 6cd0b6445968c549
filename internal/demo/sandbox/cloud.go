// Package sandbox serves a small simulated cloud and SSH hosts on loopback, for --demo, the tests and the benchmark.
//
// The cloud implements the wire formats of AWS and Google, so that roster can use the real SDKs against it.
// The package itself imports neither SDK. Tests add the tunnel services, which --demo does not need.
package sandbox

import (
	"cmp"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/cloudroster/roster/providers"
)

// DefaultAccount is the AWS account of credentials that did not come from a role.
const DefaultAccount = "111111111111"

// An Instance is one machine of the cloud. Its Driver says which API lists it.
type Instance struct {
	providers.Instance
	// HostKeys are published as "TYPE BASE64".
	HostKeys []string
	// SSHPort, if set, is a port on 127.0.0.1. Every tunnel to the instance leads there, whichever port it asks for.
	SSHPort int
	// OtherIPs are the addresses of a further interface.
	OtherIPs []string
	// The instance fails its load balancers' health checks while Host, if set, is rebooting, and always if it is Sick.
	Host *Host
	Sick bool
}

// State is the cloud's content and behavior. Change it through [Cloud.Update].
type State struct {
	Instances []Instance
	// Regions and Zones exist even with no instance in them.
	Regions, Zones []string
	// Images maps an image's id to its name.
	Images map[string]string
	// OSLogin maps each project that has OS Login enabled to the caller's user name there.
	OSLogin map[string]string
	// Members are the accounts and projects that belong to an organization.
	Members []Member
	// Units maps each organizational unit or folder to its parent.
	Units map[string]string
	// PageSize, if set, is the most items on any page.
	PageSize int
	// Latency delays every API reply.
	Latency time.Duration
	// Fault, if set, is called for each request, and may return a failure to reply with. It is called concurrently.
	Fault func(Request) *Fault
	// Pushed, if set, is called with each key that is sent to EC2 Instance Connect.
	Pushed func(instanceID, user, key string)
	// FastClock makes new credentials say that they are about to expire. They do at the next [Cloud.PassHour].
	FastClock bool
	// hour counts the calls of PassHour.
	hour int
}

// A Request is one API call.
type Request struct {
	// Action is the name of the AWS action. For Google it is one of token, aggregatedList, list, zones, project,
	// guestAttributes, loginProfile, userinfo, metadata, projects, folders and testIamPermissions, or is in routeGoogleGroups.
	// For a tunnel it is OpenDataChannel (SSM), openTunnel (EICE), or connect or reconnect (IAP).
	Action  string
	Account string // the AWS account or the Google project
	Place   string // the region or zone
	Page    int    // the page number, from 1
	Filter  string // the filter, or the instance or parent that the call is about
	// SessionName is the name that a call of AssumeRole gives its session.
	SessionName string
	// QuotaProject is the project that a call to Google is billed to.
	QuotaProject string
}

// A Fault is a failed reply.
type Fault struct {
	Status int
	// Code is EC2's error code, or GCE's reason.
	Code string
	// Message replaces the error's usual text.
	Message string
	// Close, if set, is the code with which a tunnel's WebSocket is closed as soon as it has opened.
	Close int
	// Late makes a request to a load balancer take effect before it fails, as if its reply were lost.
	Late bool
	// Stall holds the request until the client gives up.
	Stall bool
	// Unreachable names a zone that GCE leaves out of an HTTP 200.
	Unreachable string
	// Empty gives a page that holds only the token for the next page. With Unreachable, the page has no zones at all.
	Empty bool
	// Body, if set, replaces the body of the reply.
	Body string
}

// A Cloud is a running server.
type Cloud struct {
	listener net.Listener
	server   *http.Server
	scheme   string
	mux      *http.ServeMux
	// actions maps the name of an AWS action to the ActionHandler that was added for it.
	actions   sync.Map
	balancing balancing

	mu       sync.Mutex
	state    *State
	requests []Request
	// selections caches the results of selectInstances for the current state.
	selections   sync.Map
	usedMFACodes sync.Map
}

// StartCloud serves an empty cloud.
func StartCloud() (*Cloud, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return ServeCloud(listener, "http"), nil
}

// ServeCloud is like StartCloud, but uses the caller's listener. scheme is "http", or "https" for a TLS listener.
func ServeCloud(listener net.Listener, scheme string) *Cloud {
	c := NewCloud()
	c.listener = listener
	c.scheme = scheme
	go func() { _ = c.server.Serve(listener) }()
	return c
}

// NewCloud returns an empty cloud that does not listen. It is for tests on a simulated clock, which use its Handler.
func NewCloud() *Cloud {
	c := &Cloud{
		mux:       http.NewServeMux(),
		balancing: balancing{quotas: map[string]*rate.Limiter{}, operations: map[string]int{}},
		state: &State{
			Images:  map[string]string{},
			OSLogin: map[string]string{},
			Units:   map[string]string{},
		},
	}
	c.mux.HandleFunc("POST /{$}", c.serveAWS)
	c.mux.HandleFunc("GET /federation/credentials", c.serveSSOCredentials)
	c.routeGoogle(c.mux)
	c.server = &http.Server{
		Handler:           c.mux,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	return c
}

// Handler returns the handler of every API.
func (c *Cloud) Handler() http.Handler { return c.server.Handler }

// HandleFunc adds an API to the cloud. The handler should call [Cloud.BeginRequest].
func (c *Cloud) HandleFunc(pattern string, handler http.HandlerFunc) {
	c.mux.HandleFunc(pattern, handler)
}

// Address returns the cloud's host and port.
func (c *Cloud) Address() string { return c.listener.Addr().String() }

// URL returns the endpoint of every API.
func (c *Cloud) URL() string { return c.scheme + "://" + c.Address() }

// Close stops the server.
func (c *Cloud) Close() { _ = c.server.Close() }

// Update changes a copy of the state, so that requests in progress are not disturbed.
func (c *Cloud) Update(change func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := *c.state
	next.Instances = slices.Clone(next.Instances)
	next.Images = maps.Clone(next.Images)
	next.OSLogin = maps.Clone(next.OSLogin)
	next.Members = slices.Clone(next.Members)
	next.Units = maps.Clone(next.Units)
	change(&next)
	c.state = &next
	c.selections.Clear()
}

// Add launches instances.
func (c *Cloud) Add(instances ...Instance) {
	c.Update(func(s *State) { s.Instances = append(s.Instances, instances...) })
}

// TakeRequests returns the requests since the last call.
func (c *Cloud) TakeRequests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := c.requests
	c.requests = nil
	return requests
}

func (c *Cloud) currentState() *State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Text returns the message to reply with.
func (f *Fault) Text() string { return cmp.Or(f.Message, "The sandbox was told to fail.") }

// BeginRequest records a request, and applies any latency or stall. It returns the state to answer from, and the
// fault to reply with. If there is no fault, it returns a zero Fault, never nil.
func (c *Cloud) BeginRequest(r *http.Request, request Request) (*State, *Fault) {
	c.mu.Lock()
	s := c.state
	c.requests = append(c.requests, request)
	c.mu.Unlock()
	fault := new(Fault)
	if s.Fault != nil {
		if f := s.Fault(request); f != nil {
			*fault = *f
		}
	}
	if s.hasExpiredAWSToken(r) {
		fault = BadRequest("ExpiredToken")
	}
	if request.Action != "token" {
		time.Sleep(s.Latency)
	}
	if fault.Stall {
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
	return s, fault
}

// selectInstances returns the instances that keep accepts. It caches the result for the request's other pages,
// so that paging through a large fleet takes linear time.
func (c *Cloud) selectInstances(s *State, request Request, keep func(*Instance) bool) []*Instance {
	type key struct {
		state   *State
		request Request
	}
	request.Page = 0
	if cached, ok := c.selections.Load(key{s, request}); ok {
		return cached.([]*Instance)
	}
	var instances []*Instance
	for i := range s.Instances {
		if keep(&s.Instances[i]) {
			instances = append(instances, &s.Instances[i])
		}
	}
	c.selections.Store(key{s, request}, instances)
	return instances
}

// A cursor is a decoded page token, which has the form PAGE-OFFSET.
type cursor struct{ page, offset int }

func parseCursor(token string) cursor {
	page, offset, _ := strings.Cut(token, "-")
	var c cursor
	c.page, _ = strconv.Atoi(page)
	c.offset, _ = strconv.Atoi(offset)
	c.page = max(c.page, 1)
	return c
}

// paginate returns the page at the cursor, and the token for the next page, which is "" after the last page.
// requestedSize is the page size from the request. If it is not a number, there is no limit.
func paginate[T any](c cursor, s *State, all []T, requestedSize string, fault *Fault) ([]T, string) {
	size, err := strconv.Atoi(requestedSize)
	if err != nil {
		size = len(all)
	}
	if s.PageSize > 0 {
		size = min(size, s.PageSize)
	}
	if fault.Empty {
		size = 0
	}
	start := min(c.offset, len(all))
	end := min(start+size, len(all))
	if end == len(all) && !fault.Empty {
		return all[start:end], ""
	}
	return all[start:end], strconv.Itoa(c.page+1) + "-" + strconv.Itoa(end)
}

// locations returns a driver's regions or zones: the declared ones, and any that has an instance.
func (s *State) locations(driver string, declared []string, locationOf func(*Instance) string) []string {
	found := map[string]bool{}
	for _, location := range declared {
		found[location] = true
	}
	for i := range s.Instances {
		if in := &s.Instances[i]; in.Driver == driver {
			found[locationOf(in)] = true
		}
	}
	return sortedKeys(found)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
