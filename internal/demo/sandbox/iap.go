package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/coder/websocket"
)

// An iapSession is one tunnel through Google's IAP, over any number of sockets.
type iapSession struct {
	*relays
	Relay
	conn net.Conn

	mu      sync.Mutex
	changed *sync.Cond
	socket  *websocket.Conn
	// kept is what the VM has sent and the client has not confirmed. It starts at the count confirmed.
	kept      []byte
	confirmed uint64
	ended     bool
	// receiving is held for as long as a socket is read. It guards received.
	receiving sync.Mutex
	received  uint64
}

const (
	iapSubprotocol = "relay.tunnel.cloudproxy.app"
	iapFrame       = 16384
	iapTolerance   = 1_500_000
)

func (c *Cloud) serveIAP(w http.ResponseWriter, r *http.Request) {
	relays := &c.relays
	q := r.URL.Query()
	action := r.PathValue("action")
	relays.saw("iap %s %v, newWebsocket %s, interface %q, origin %s, subprotocol %s", action, sortedKeys(q), q.Get("newWebsocket"), q.Get("interface"), r.Header.Get("Origin"), r.Header.Get("Sec-WebSocket-Protocol"))
	relays.require(r.Header.Get("Origin") == "bot:iap-tunneler" && r.UserAgent() != "" && r.Header.Get("Sec-WebSocket-Protocol") == iapSubprotocol, "iap: wrong headers")
	s, fault := c.admit(r, Request{Action: action, Account: q.Get("project"), Place: q.Get("zone"), Filter: q.Get("instance")})
	if r.Header.Get("Authorization") != "Bearer "+AccessToken {
		fault = &Fault{Close: 4033}
	}
	socket := relays.accept(w, r, fault, iapSubprotocol)
	if socket == nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	var session *iapSession
	code := websocket.StatusCode(4001)
	if action == "connect" {
		session, code = relays.startIAP(s, q, socket)
	} else {
		relays.locked(func() { session = relays.iap[q.Get("sid")] })
	}
	if session == nil {
		_ = socket.Close(code, "")
		return
	}
	session.serve(socket, q.Get("ack"))
}

func (r *relays) startIAP(s *State, q url.Values, socket *websocket.Conn) (*iapSession, websocket.StatusCode) {
	in := s.running(func(in *Instance) bool {
		return in.Account == q.Get("project") && in.Zone == q.Get("zone") && in.Name == q.Get("instance") && q.Get("interface") == "nic0"
	})
	if in == nil {
		return nil, 4047
	}
	conn, err := r.dial(in, q.Get("port"))
	if err != nil {
		return nil, 4003
	}
	session := &iapSession{relays: r, Relay: s.Relay, conn: conn}
	id := rand.Text()
	session.changed = sync.NewCond(&session.mu)
	r.locked(func() { r.iap[id] = session })
	session.write(socket, withLength(1, []byte(id)))
	go session.readVM()
	return session, 0
}

func withLength(tag byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0, tag}, uint32(len(data))), data...)
}

func withCount(tag byte, n uint64) []byte { return binary.BigEndian.AppendUint64([]byte{0, tag}, n) }

func (s *iapSession) write(socket *websocket.Conn, frame []byte) bool {
	if s.strikes() { // a client must pass over unknown frames, and bytes after a frame
		_ = socket.Write(s.ctx, websocket.MessageBinary, []byte{0, 99, 1, 2, 3})
		frame = append(frame, 0, 0)
	}
	return socket.Write(s.ctx, websocket.MessageBinary, frame) == nil
}

// update changes the session once ready holds.
func (s *iapSession) update(ready func() bool, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ready != nil && !ready() {
		s.changed.Wait()
	}
	change()
	s.changed.Broadcast()
}

// readVM stops reading while too much is unconfirmed, so a client that does not acknowledge will stall.
func (s *iapSession) readVM() {
	defer context.AfterFunc(s.ctx, func() { s.update(nil, func() { s.ended = true }) })()
	for buf, ended := make([]byte, iapFrame), false; !ended; {
		n, err := s.conn.Read(buf)
		s.update(func() bool { return len(s.kept) < iapTolerance || s.ended }, func() {
			s.kept = append(s.kept, buf[:n]...)
			s.ended = s.ended || err != nil
			ended = s.ended
		})
	}
}

// confirm drops what the client has, and reports whether its count is possible.
func (s *iapSession) confirm(count uint64) (ok bool) {
	s.update(nil, func() {
		ok = s.confirmed <= count && count <= s.confirmed+uint64(len(s.kept))
		if ok {
			s.kept = s.kept[count-s.confirmed:]
			s.confirmed = count
		}
	})
	return s.require(ok, "iap: an impossible acknowledgement")
}

// serve carries the session over one socket. Ack is "" for the first.
func (s *iapSession) serve(socket *websocket.Conn, ack string) {
	s.receiving.Lock()
	defer s.receiving.Unlock()
	from, err := strconv.ParseUint(ack, 10, 64)
	if err == nil && (!s.confirm(from) || !s.write(socket, withCount(2, s.received))) {
		return
	}
	s.update(nil, func() { s.socket = socket })
	defer s.update(nil, func() { s.socket = nil })
	go s.send(socket, from)
	for messages, told := 1, s.received; ; messages++ {
		_, frame, err := socket.Read(s.ctx)
		switch {
		case websocket.CloseStatus(err) == websocket.StatusNormalClosure:
			s.saw("iap close")
			s.conn.Close()
			return
		case err != nil:
			return
		case messages == s.CutEvery && (ack == "" || !s.CutOnce): // this frame is lost with it
			s.cut(socket)
			return
		case !s.receive(frame):
			_ = socket.Close(4008, "")
			return
		case s.received-told > 2*iapFrame:
			told = s.received - 7 // a count may fall inside a frame
			s.write(socket, withCount(7, told))
		}
	}
}

// cut loses the connection and asks for a new token, by turns.
func (s *iapSession) cut(socket *websocket.Conn) {
	var cuts int
	s.locked(func() {
		s.report.Cuts++
		cuts = s.report.Cuts
	})
	if cuts%2 == 0 {
		_ = socket.Close(4004, "reauthentication required")
	}
}

func (s *iapSession) receive(frame []byte) bool {
	switch {
	case len(frame) == 10 && frame[1] == 7:
		s.saw("iap acknowledgement")
		return s.confirm(binary.BigEndian.Uint64(frame[2:]))
	case len(frame) > 6 && len(frame) <= 6+iapFrame && bytes.Equal(frame[:6], withLength(4, frame[6:])[:6]):
		s.saw("iap data")
		s.received += uint64(len(frame) - 6)
		_, _ = s.conn.Write(frame[6:]) // readVM sees the end too
		return true
	}
	return s.require(false, "iap: a malformed frame")
}

// send passes on what the VM has sent, from a count, for as long as socket is the session's.
func (s *iapSession) send(socket *websocket.Conn, sent uint64) {
	for {
		var data []byte
		var replaced bool
		s.update(func() bool { return s.socket != socket || s.ended || s.confirmed+uint64(len(s.kept)) > sent }, func() {
			replaced = s.socket != socket || sent < s.confirmed
			if !replaced {
				data = s.kept[sent-s.confirmed:]
			}
		})
		data = data[:min(len(data), iapFrame)]
		if !replaced && len(data) == 0 {
			_ = socket.Close(4010, "destination read failed")
		}
		if len(data) == 0 || !s.write(socket, withLength(4, data)) {
			return
		}
		sent += uint64(len(data))
	}
}
