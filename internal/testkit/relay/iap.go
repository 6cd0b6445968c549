package relay

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

const (
	iapSubprotocol  = "relay.tunnel.cloudproxy.app"
	iapMaxFrameData = 16384
	// iapSendWindow is how many bytes the relay buffers for a client without an acknowledgement.
	iapSendWindow = 1_500_000
)

// The tags that identify the type of a frame.
const (
	iapTagConnected   = 1
	iapTagReconnected = 2
	iapTagData        = 4
	iapTagAck         = 7
	iapTagUnknown     = 99 // not part of the protocol
)

// The codes with which the relay closes a socket.
const (
	iapCodeUnknownSession = 4001
	iapCodeCannotConnect  = 4003
	iapCodeReauthenticate = 4004
	iapCodeInvalidFrame   = 4008
	iapCodeReadFailed     = 4010
	iapCodeNotAuthorized  = 4033
	iapCodeLookupFailed   = 4047
)

// An iapSession is one tunnel through Google's IAP, over any number of sockets.
type iapSession struct {
	relays   *Services
	behavior Behavior
	// conn is the connection to the instance's port.
	conn net.Conn

	mu      sync.Mutex
	changed *sync.Cond
	// socket is the client's current socket, or nil while it is reconnecting.
	socket *websocket.Conn
	// unacked holds the bytes from the instance that the client has not acknowledged.
	// acked counts the bytes that it has acknowledged.
	unacked []byte
	acked   uint64
	// ended is set once conn has ended or the services have closed.
	ended bool
	// inbox holds the bytes from the client that are waiting for the instance to read them.
	inbox []byte
	// received counts the bytes from the client, and confirmed counts those that the relay has acknowledged.
	received, confirmed uint64
	// clientClosed is set once the client has closed the tunnel.
	clientClosed bool

	// receiveMu is held for as long as a socket is being read.
	receiveMu sync.Mutex
}

// serveIAP simulates the relay of Identity-Aware Proxy. The action is connect or reconnect.
func (r *Services) serveIAP(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	action := request.PathValue("action")
	origin := request.Header.Get("Origin")
	subprotocol := request.Header.Get("Sec-WebSocket-Protocol")
	r.recordWire("iap %s %v, newWebsocket %s, interface %q, origin %s, subprotocol %s",
		action, slices.Sorted(maps.Keys(query)), query.Get("newWebsocket"), query.Get("interface"), origin, subprotocol)
	validHeaders := origin == "bot:iap-tunneler" && request.UserAgent() != "" && subprotocol == iapSubprotocol
	r.require(validHeaders, "iap: wrong headers")

	s, fault := r.cloud.BeginRequest(request, sandbox.Request{
		Action:  action,
		Account: query.Get("project"),
		Place:   query.Get("zone"),
		Filter:  query.Get("instance"),
	})
	if !s.HasGoogleToken(request) {
		fault = &sandbox.Fault{Close: iapCodeNotAuthorized}
	}
	socket := acceptWebSocket(w, request, fault, iapSubprotocol)
	if socket == nil {
		return
	}
	defer r.track(socket, "iap")()

	var session *iapSession
	closeCode := websocket.StatusCode(iapCodeUnknownSession)
	if action == "connect" {
		session, closeCode = r.startIAP(s, query, socket)
	} else {
		r.locked(func() { session = r.iapSessions[query.Get("sid")] })
	}
	if session == nil {
		_ = socket.Close(closeCode, "")
		return
	}
	session.serve(socket, query.Get("ack"))
}

// startIAP connects to the instance and starts a session. If it cannot, it returns the code to close the socket with.
func (r *Services) startIAP(s *sandbox.State, query url.Values, socket *websocket.Conn) (*iapSession, websocket.StatusCode) {
	target := findRunning(s, func(in *sandbox.Instance) bool {
		return in.Account == query.Get("project") && in.Zone == query.Get("zone") && in.Name == query.Get("instance")
	})
	if target == nil || query.Get("interface") != "nic0" {
		return nil, iapCodeLookupFailed
	}
	conn, err := r.dial(target, query.Get("port"))
	if err != nil {
		return nil, iapCodeCannotConnect
	}
	session := &iapSession{
		relays:   r,
		behavior: r.currentBehavior(),
		conn:     conn,
	}
	session.changed = sync.NewCond(&session.mu)
	id := rand.Text()
	r.locked(func() { r.iapSessions[id] = session })
	session.write(socket, iapDataFrame(iapTagConnected, []byte(id)))
	go session.readInstance()
	go session.writeInstance()
	return session, 0
}

// iapDataFrame returns a frame that holds a length and then data.
func iapDataFrame(tag byte, data []byte) []byte {
	header := binary.BigEndian.AppendUint32([]byte{0, tag}, uint32(len(data)))
	return append(header, data...)
}

// iapCountFrame returns a frame that holds a count of bytes.
func iapCountFrame(tag byte, count uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{0, tag}, count)
}

// write sends a frame, and reports whether it succeeded.
func (s *iapSession) write(socket *websocket.Conn, frame []byte) bool {
	if s.behavior.disrupts() { // a client must ignore unknown frames, and extra bytes after a frame
		_ = socket.Write(s.relays.ctx, websocket.MessageBinary, []byte{0, iapTagUnknown, 1, 2, 3})
		frame = append(frame, 0, 0)
	}
	return socket.Write(s.relays.ctx, websocket.MessageBinary, frame) == nil
}

// update calls change while holding s.mu, and then wakes the goroutines that are waiting in updateWhen.
func (s *iapSession) update(change func()) {
	s.updateWhen(func() bool { return true }, change)
}

// updateWhen is like update, but first waits until ready returns true.
func (s *iapSession) updateWhen(ready func() bool, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !ready() {
		s.changed.Wait()
	}
	change()
	s.changed.Broadcast()
}

// readInstance buffers what the instance sends. It pauses while the window is full, so a client that never
// acknowledges will stall.
func (s *iapSession) readInstance() {
	stop := context.AfterFunc(s.relays.ctx, func() { s.update(func() { s.ended = true }) })
	defer stop()
	hasRoomOrEnded := func() bool { return len(s.unacked) < iapSendWindow || s.ended }
	buf := make([]byte, iapMaxFrameData)
	ended := false
	for !ended {
		n, err := s.conn.Read(buf)
		s.updateWhen(hasRoomOrEnded, func() {
			s.unacked = append(s.unacked, buf[:n]...)
			s.ended = s.ended || err != nil
			ended = s.ended
		})
	}
}

// writeInstance passes the client's bytes to the instance, and then acknowledges them. It runs apart from the reading
// of the socket. Otherwise the client's acknowledgements would wait behind its data, and an instance that must write
// before it reads more would block both directions.
func (s *iapSession) writeInstance() {
	hasWork := func() bool { return len(s.inbox) > 0 || s.clientClosed || s.ended }
	var delivered uint64
	for {
		var data []byte
		s.updateWhen(hasWork, func() {
			data = s.inbox[:min(len(s.inbox), iapMaxFrameData)]
			s.inbox = s.inbox[len(data):]
		})
		if len(data) == 0 {
			s.conn.Close()
			return
		}
		_, _ = s.conn.Write(data) // if conn has failed, readInstance ends the session
		delivered += uint64(len(data))
		s.acknowledge(delivered)
	}
}

// acknowledge tells the client how much the instance has taken, if that is well beyond the last acknowledgement.
func (s *iapSession) acknowledge(delivered uint64) {
	count := delivered - 7 // a client must accept a count that falls inside a frame
	var socket *websocket.Conn
	s.update(func() {
		if delivered > s.confirmed+2*iapMaxFrameData {
			s.confirmed = count
			socket = s.socket
		}
	})
	if socket != nil {
		s.write(socket, iapCountFrame(iapTagAck, count))
	}
}

// buffered returns the total number of bytes that have been read from the instance. The caller must hold s.mu.
func (s *iapSession) buffered() uint64 { return s.acked + uint64(len(s.unacked)) }

// handleAck drops the bytes that the client has received, and reports whether its count is possible.
func (s *iapSession) handleAck(count uint64) (ok bool) {
	s.update(func() {
		ok = s.acked <= count && count <= s.buffered()
		if ok {
			s.unacked = s.unacked[count-s.acked:]
			s.acked = count
		}
	})
	return s.relays.require(ok, "iap: an impossible acknowledgement")
}

// serve runs the session on one socket. ack is the count from a reconnect request, or "" for the first socket.
func (s *iapSession) serve(socket *websocket.Conn, ack string) {
	s.receiveMu.Lock()
	defer s.receiveMu.Unlock()
	resumeAt, err := strconv.ParseUint(ack, 10, 64)
	if err == nil {
		var received uint64
		s.update(func() {
			received = s.received
			s.confirmed = received
		})
		if !s.handleAck(resumeAt) || !s.write(socket, iapCountFrame(iapTagReconnected, received)) {
			return
		}
	}
	s.update(func() { s.socket = socket })
	defer s.update(func() { s.socket = nil })
	go s.send(socket, resumeAt)

	mayCut := ack == "" || !s.behavior.CutOnce
	for messages := 1; ; messages++ {
		_, frame, err := socket.Read(s.relays.ctx)
		switch {
		case websocket.CloseStatus(err) == websocket.StatusNormalClosure:
			s.relays.recordWire("iap close")
			s.update(func() { s.clientClosed = true })
			return
		case err != nil:
			return
		case mayCut && messages == s.behavior.CutEvery: // this frame is lost along with the socket
			s.cut(socket)
			return
		case !s.receive(frame):
			_ = socket.Close(iapCodeInvalidFrame, "")
			return
		}
	}
}

// cut counts a socket that is about to be dropped. Every second time, it first closes the socket with a request for
// a new token, so that clients see both ways of losing a socket.
func (s *iapSession) cut(socket *websocket.Conn) {
	var cuts int
	s.relays.locked(func() {
		s.relays.report.Cuts++
		cuts = s.relays.report.Cuts
	})
	if cuts%2 == 0 {
		_ = socket.Close(iapCodeReauthenticate, "reauthentication required")
	}
}

// receive handles a frame from the client, and reports whether it is valid.
func (s *iapSession) receive(frame []byte) bool {
	const (
		ackFrameSize   = 10
		dataHeaderSize = 6
	)
	if len(frame) == ackFrameSize && frame[1] == iapTagAck {
		s.relays.recordWire("iap acknowledgement")
		return s.handleAck(binary.BigEndian.Uint64(frame[2:]))
	}
	data := frame[min(len(frame), dataHeaderSize):]
	validSize := len(data) > 0 && len(data) <= iapMaxFrameData
	if !s.relays.require(validSize && bytes.Equal(frame, iapDataFrame(iapTagData, data)), "iap: a malformed frame") {
		return false
	}
	s.relays.recordWire("iap data")
	s.update(func() {
		s.received += uint64(len(data))
		s.inbox = append(s.inbox, data...)
	})
	return true
}

// send forwards the instance's bytes from the offset sent, for as long as socket is the session's current socket.
func (s *iapSession) send(socket *websocket.Conn, sent uint64) {
	hasWork := func() bool { return s.socket != socket || s.ended || s.buffered() > sent }
	for {
		var data []byte
		var replaced bool
		s.updateWhen(hasWork, func() {
			replaced = s.socket != socket || sent < s.acked
			if !replaced {
				data = s.unacked[sent-s.acked:]
			}
		})
		if replaced {
			return
		}
		if len(data) == 0 {
			_ = socket.Close(iapCodeReadFailed, "destination read failed")
			return
		}
		data = data[:min(len(data), iapMaxFrameData)]
		if !s.write(socket, iapDataFrame(iapTagData, data)) {
			return
		}
		sent += uint64(len(data))
	}
}
