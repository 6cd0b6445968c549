// Package sandbox serves a small cloud and SSH hosts on loopback, for --demo,
// the tests and the benchmark.
//
// The cloud speaks the wire formats of AWS and Google, with their three tunnel services, so that the real SDKs
// are used against it. It imports neither SDK.
package sandbox

import (
	"cmp"
	"context"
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

	"github.com/cloudroster/roster/providers"
)

// DefaultAccount is the AWS account of credentials that did not come from a role.
const DefaultAccount = "111111111111"

// An Instance is one machine of the cloud. Its Driver says which API lists it.
type Instance struct {
	providers.Instance
	// HostKeys are published as "TYPE BASE64".
	HostKeys []string
	// SSHPort, if set, is the port of 127.0.0.1 that a tunnel to the instance leads to, whichever it asks for.
	SSHPort int
}

// State is all that the cloud knows. Change it through [Cloud.Update].
type State struct {
	Instances []Instance
	// Regions and Zones exist even with no instance in them.
	Regions, Zones []string
	// Images holds names by image id.
	Images map[string]string
	// OSLogin holds the caller's user name in each project that has OS Login on.
	OSLogin map[string]string
	// Members are the accounts and projects of the organizations, and Units holds the parent of each unit or folder.
	Members []Member
	Units   map[string]string
	Relay   Relay
	// PageSize, if set, shortens every page.
	PageSize int
	// Latency delays every API reply.
	Latency time.Duration
	// Fault, if set, may answer a request in the cloud's place. It is called concurrently.
	Fault func(Request) *Fault
	// Pushed, if set, is told each key that EC2 Instance Connect is given.
	Pushed func(instanceID, user, key string)
}

// A Request is one API call.
type Request struct {
	// Action is AWS's name for it, or one of token, aggregatedList, list, zones, project, guestAttributes,
	// loginProfile, userinfo, metadata, projects, folders and testIamPermissions. A tunnel is openTunnel, connect or
	// reconnect.
	Action  string
	Account string // or the project
	Place   string // the region or zone
	Page    int    // from 1
	Filter  string // or the instance or parent that the call is about
	// QuotaProject is the one that a call to Google is charged to.
	QuotaProject string
}

// A Fault is a failed reply.
type Fault struct {
	Status int
	// Code is EC2's error code, or GCE's reason.
	Code string
	// Message replaces the error's usual text.
	Message string
	// Close is a code with which a tunnel's WebSocket is closed, as soon as it is open.
	Close int
	// Stall holds the request until the client gives up.
	Stall bool
	// Unreachable names a zone that GCE leaves out of an HTTP 200.
	Unreachable string
	// Empty gives a page with nothing on it but the token for the next. With Unreachable, the page has no zones at all.
	Empty bool
	// Body, if set, is sent as it is.
	Body string
}

// A Cloud is a running server.
type Cloud struct {
	listener net.Listener
	server   *http.Server
	scheme   string
	relays   relays

	mu       sync.Mutex
	state    *State
	requests []Request
	views    sync.Map // of the current state's instances, by what was asked for
}

// StartCloud serves an empty cloud.
func StartCloud() (*Cloud, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return ServeCloud(listener, "http"), nil
}

// ServeCloud is StartCloud on a listener of the caller's, whose scheme may be https.
func ServeCloud(listener net.Listener, scheme string) *Cloud {
	c := &Cloud{listener: listener, scheme: scheme, state: &State{Images: map[string]string{}, OSLogin: map[string]string{}, Units: map[string]string{}}}
	c.relays.ctx, c.relays.cancel = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", c.serveAWS)
	mux.HandleFunc("GET /v1/data-channel/{session}", c.serveDataChannel)
	mux.HandleFunc("GET /openTunnel", c.serveEndpoint)
	mux.HandleFunc("GET /v4/{action}", c.serveIAP)
	c.routeGoogle(mux)
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = c.server.Serve(listener) }()
	return c
}

// Address returns the cloud's host and port.
func (c *Cloud) Address() string { return c.listener.Addr().String() }

// URL returns the endpoint of every API.
func (c *Cloud) URL() string { return c.scheme + "://" + c.Address() }

// Close stops the server.
func (c *Cloud) Close() {
	c.relays.cancel()
	_ = c.server.Close()
}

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
	c.views.Clear()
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

func (c *Cloud) current() *State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (f *Fault) message() string { return cmp.Or(f.Message, "The sandbox was told to fail.") }

// admit logs a request, and returns the state to answer from and any fault, which is never nil.
func (c *Cloud) admit(r *http.Request, request Request) (*State, *Fault) {
	c.mu.Lock()
	s := c.state
	c.requests = append(c.requests, request)
	c.mu.Unlock()
	fault := new(Fault)
	if s.Fault != nil {
		if f := s.Fault(request); f != nil {
			fault = f
		}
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

// view remembers a selection of instances, so that paging through a large fleet is linear.
func (c *Cloud) view(s *State, request Request, keep func(*Instance) bool) []*Instance {
	type key struct {
		*State
		Request
	}
	request.Page = 0
	if cached, ok := c.views.Load(key{s, request}); ok {
		return cached.([]*Instance)
	}
	var instances []*Instance
	for i := range s.Instances {
		if keep(&s.Instances[i]) {
			instances = append(instances, &s.Instances[i])
		}
	}
	c.views.Store(key{s, request}, instances)
	return instances
}

// A cursor is a page token.
type cursor struct{ page, offset int }

func parseCursor(token string) cursor {
	page, offset, _ := strings.Cut(token, "-")
	var c cursor
	c.page, _ = strconv.Atoi(page)
	c.offset, _ = strconv.Atoi(offset)
	c.page = max(c.page, 1)
	return c
}

// cut returns the cursor's page and the next token, which is "" at the end.
func cut[T any](c cursor, s *State, all []T, requested string, fault *Fault) ([]T, string) {
	size, err := strconv.Atoi(requested)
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

// places lists the regions or zones of a driver.
func (s *State) places(driver string, declared []string, of func(*Instance) string) []string {
	places := map[string]bool{}
	for _, place := range declared {
		places[place] = true
	}
	for i := range s.Instances {
		if in := &s.Instances[i]; in.Driver == driver {
			places[of(in)] = true
		}
	}
	return slices.Sorted(maps.Keys(places))
}
