package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// Relay says how the tunnel services behave. With the zero value they are strict, on a perfect network.
type Relay struct {
	// Chaos is the share of messages that are lost, repeated or reordered, where the protocol allows for that.
	Chaos float64
	// CutEvery, if set, cuts a socket that can be resumed after so many messages.
	CutEvery int
	// CutOnce spares the later sockets of an IAP tunnel.
	CutOnce bool
	// StartsPerSecond, if set, is SSM's quota in each account and region.
	StartsPerSecond int
}

// A RelayReport is what the tunnel services have seen.
type RelayReport struct {
	// Violations are things that a client did and a real service is said to refuse.
	Violations []string
	// Wire describes each distinct kind of thing that clients sent, in order of the alphabet.
	Wire []string
	// Sessions counts those of SSM that were started, and Open those of them that have not been ended.
	Sessions, Open int
	// Throttled counts refusals for a quota, and Cuts the sockets that were cut.
	Throttled, Cuts int
}

type relays struct {
	ctx    context.Context
	cancel func()

	mu     sync.Mutex
	report RelayReport
	ssm    map[string]*agent
	iap    map[string]*iapSession
	// starts holds the times of the latest sessions by quota, and connections counts those that each endpoint carries.
	starts      map[string][]time.Time
	connections map[string]int
}

func (r *relays) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ssm == nil {
		r.ssm = map[string]*agent{}
		r.iap = map[string]*iapSession{}
		r.starts = map[string][]time.Time{}
		r.connections = map[string]int{}
	}
	change()
}

// TakeRelayReport returns what has been seen since the last call. Open is of all sessions.
func (c *Cloud) TakeRelayReport() (report RelayReport) {
	r := &c.relays
	r.locked(func() {
		report = r.report
		r.report = RelayReport{}
		report.Open = len(r.ssm)
	})
	return report
}

// require records a violation unless ok holds, and returns ok.
func (r *relays) require(ok bool, rule string) bool {
	if !ok {
		r.locked(func() { r.report.Violations = append(r.report.Violations, rule) })
	}
	return ok
}

func (r *relays) saw(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	r.locked(func() {
		if at, found := slices.BinarySearch(r.report.Wire, line); !found {
			r.report.Wire = slices.Insert(r.report.Wire, at, line)
		}
	})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (s Relay) strikes() bool { return s.Chaos > 0 && rand.Float64() < s.Chaos }

// accept upgrades a request. It returns nil if it has answered with a fault instead.
func (r *relays) accept(w http.ResponseWriter, request *http.Request, fault *Fault, subprotocols ...string) *websocket.Conn {
	if fault.Status != 0 {
		w.WriteHeader(fault.Status)
		_ = json.NewEncoder(w).Encode(object{"ErrorCode": fault.Code, "Message": fault.message()})
		return nil
	}
	socket, err := websocket.Accept(w, request, &websocket.AcceptOptions{Subprotocols: subprotocols, InsecureSkipVerify: true})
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

func (s *State) running(match func(*Instance) bool) *Instance {
	for i := range s.Instances {
		if in := &s.Instances[i]; in.State == "running" && match(in) {
			return in
		}
	}
	return nil
}

// dial connects to a port of the instance, which may be nil. It dials nothing but loopback.
func (r *relays) dial(in *Instance, port string) (net.Conn, error) {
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
