// Package relay adds stand-ins for the three tunnel services to a sandbox cloud: Session Manager, EC2 Instance Connect
// Endpoint and Identity-Aware Proxy. They are written apart from roster's clients, and report a client that breaks
// their protocols.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// Behavior says how the tunnel services behave. With the zero value they enforce their protocols, on a perfect network.
type Behavior struct {
	// Chaos is the fraction of messages that are lost, repeated or reordered, in the protocols that must tolerate it.
	Chaos float64
	// CutEvery, if set, drops the socket of an SSM or IAP tunnel after this many messages.
	CutEvery int
	// CutOnce limits CutEvery to the first socket of each IAP tunnel.
	CutOnce bool
	// StartsPerSecond, if set, is SSM's quota in each account and region.
	StartsPerSecond int
	// MaxTunnelSeconds, if set, is a policy's cap on an Instance Connect tunnel. A request must state a duration within it.
	MaxTunnelSeconds int
}

// A Report is what the tunnel services have seen.
type Report struct {
	// Violations are the things that clients did which the real services are reported to refuse.
	Violations []string
	// Wire describes each distinct kind of request or message that clients sent, in alphabetical order.
	Wire []string
	// Sessions counts the SSM sessions that were started, and Open counts the SSM sessions that have not ended.
	Sessions, Open int
	// Throttled counts the requests that exceeded a quota, and Cuts counts the sockets dropped for CutEvery.
	Throttled, Cuts int
}

// Services are the tunnel services of one cloud.
type Services struct {
	cloud *sandbox.Cloud
	// ctx ends when the services are closed.
	ctx    context.Context
	cancel func()

	// sockets maps each open *websocket.Conn to the name of its service.
	sockets sync.Map

	mu          sync.Mutex
	behavior    Behavior
	report      Report
	ssmSessions map[string]*ssmSession
	iapSessions map[string]*iapSession
	// ssmStarts holds the start times of the latest SSM sessions in each account and region.
	ssmStarts map[string][]time.Time
	// eiceConnections counts the open connections of each Instance Connect Endpoint.
	eiceConnections map[string]int
}

// Serve adds the tunnel services to a cloud.
func Serve(cloud *sandbox.Cloud) *Services {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Services{
		cloud:           cloud,
		ctx:             ctx,
		cancel:          cancel,
		ssmSessions:     map[string]*ssmSession{},
		iapSessions:     map[string]*iapSession{},
		ssmStarts:       map[string][]time.Time{},
		eiceConnections: map[string]int{},
	}
	for _, action := range []string{"StartSession", "ResumeSession", "TerminateSession"} {
		cloud.HandleAction(action, r.handleSessionCall)
	}
	cloud.HandleFunc("GET /v1/data-channel/{session}", r.serveDataChannel)
	cloud.HandleFunc("GET /openTunnel", r.serveEICE)
	cloud.HandleFunc("GET /v4/{action}", r.serveIAP)
	return r
}

// Close ends every tunnel.
func (r *Services) Close() { r.cancel() }

// SetBehavior applies to the tunnels that open from now on.
func (r *Services) SetBehavior(b Behavior) {
	r.locked(func() { r.behavior = b })
}

func (r *Services) currentBehavior() (b Behavior) {
	r.locked(func() { b = r.behavior })
	return b
}

// DropSockets drops the socket of every tunnel, as the real services do after an hour.
func (r *Services) DropSockets() {
	for socket, service := range r.sockets.Range {
		if service == "iap" {
			_ = socket.(*websocket.Conn).CloseNow()
		} else {
			go func() { _ = socket.(*websocket.Conn).Close(websocket.StatusNormalClosure, "") }()
		}
	}
}

// locked calls f while holding r.mu.
func (r *Services) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// TakeReport returns what the tunnel services have seen since the last call.
// Its Open field also counts sessions that started before the last call.
func (r *Services) TakeReport() (report Report) {
	r.locked(func() {
		report = r.report
		r.report = Report{}
		report.Open = len(r.ssmSessions)
	})
	return report
}

// require records a violation unless ok holds, and returns ok.
func (r *Services) require(ok bool, violation string) bool {
	if !ok {
		r.locked(func() { r.report.Violations = append(r.report.Violations, violation) })
	}
	return ok
}

// recordWire adds a line to the report's Wire, unless the line is already there.
func (r *Services) recordWire(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	r.locked(func() {
		if at, found := slices.BinarySearch(r.report.Wire, line); !found {
			r.report.Wire = slices.Insert(r.report.Wire, at, line)
		}
	})
}

// disrupts decides at random whether to disrupt one message.
func (b Behavior) disrupts() bool { return b.Chaos > 0 && rand.Float64() < b.Chaos }

// acceptWebSocket upgrades a request. It returns nil if the upgrade failed, or if it replied with the fault instead.
func acceptWebSocket(w http.ResponseWriter, r *http.Request, fault *sandbox.Fault, subprotocols ...string) *websocket.Conn {
	if fault.Status != 0 {
		w.WriteHeader(fault.Status)
		_ = json.NewEncoder(w).Encode(sandbox.Object{"ErrorCode": fault.Code, "Message": fault.Text()})
		return nil
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: subprotocols, InsecureSkipVerify: true})
	if err != nil {
		return nil
	}
	socket.SetReadLimit(1 << 20)
	if fault.Close != 0 {
		_ = socket.Close(websocket.StatusCode(fault.Close), fault.Message)
		return nil
	}
	return socket
}

// track records an open socket, and returns a function that closes it.
func (r *Services) track(socket *websocket.Conn, service string) (closeSocket func()) {
	r.sockets.Store(socket, service)
	return func() {
		r.sockets.Delete(socket)
		_ = socket.CloseNow()
	}
}

// findRunning returns the first running instance that matches, or nil.
func findRunning(s *sandbox.State, match func(*sandbox.Instance) bool) *sandbox.Instance {
	for i := range s.Instances {
		if in := &s.Instances[i]; in.State == "running" && match(in) {
			return in
		}
	}
	return nil
}

// dial connects to a port of an instance. It fails if the instance is nil, or if its address is not loopback.
func (r *Services) dial(in *sandbox.Instance, port string) (net.Conn, error) {
	if in == nil {
		return nil, errors.New("no such instance")
	}
	address, err := netip.ParseAddrPort(net.JoinHostPort(in.PrivateIP, port))
	if in.SSHPort != 0 {
		address, err = netip.ParseAddrPort(fmt.Sprint("127.0.0.1:", in.SSHPort))
	}
	if err != nil || !address.Addr().IsLoopback() {
		return nil, errors.New("connection refused")
	}
	conn, err := net.Dial("tcp", address.String())
	if err == nil {
		context.AfterFunc(r.ctx, func() { conn.Close() })
	}
	return conn, err
}
