package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// An agent plays the service and the instance's agent, for one session of SSM.
type agent struct {
	*relays
	Relay
	id       string
	target   *Instance
	port     string
	token    atomic.Pointer[string]
	clientID atomic.Value
	socket   atomic.Pointer[websocket.Conn]
	greeting sync.Once
	// session is a context that ends when the SSM session does.
	session context.Context
	stop    func()

	// sending guards what has been sent and not acknowledged, in order.
	sending  sync.Mutex
	unacked  []sentMessage
	sequence int64

	// receiving is held for as long as a socket is read, and guards the rest.
	receiving sync.Mutex
	expected  int64
	held      map[int64]ssmMessage
	// created holds when the latest data messages were made.
	created []uint64
	conn    net.Conn
	// withheld is set once the first data message has gone without an answer, as it may while the agent dials its port.
	withheld bool
}

type sentMessage struct {
	ssmMessage
	at time.Time
}

func newAgent(r *relays, s Relay, target *Instance, port string) *agent {
	a := &agent{relays: r, Relay: s, id: "sandbox-" + strings.ToLower(rand.Text()), target: target, port: port, held: map[int64]ssmMessage{}}
	a.session, a.stop = context.WithCancel(r.ctx)
	r.locked(func() {
		r.ssm[a.id] = a
		r.report.Sessions++
	})
	return a
}

// end ends the session, with a reason unless that is normal.
func (a *agent) end(reason string) {
	a.locked(func() { delete(a.ssm, a.id) })
	if a.session.Err() == nil {
		a.stop()
		a.write(closedMessage(reason))
	}
}

func (a *agent) write(m ssmMessage) {
	if socket := a.socket.Load(); socket != nil {
		_ = socket.Write(a.ctx, websocket.MessageBinary, m) // what is lost is sent again
	}
}

// post is write over a network that may lose, repeat or delay.
func (a *agent) post(m ssmMessage) {
	switch lost, delayed, repeated := a.strikes(), a.strikes(), a.strikes(); {
	case lost:
	case delayed:
		time.AfterFunc(5*time.Millisecond, func() { a.write(m) })
	case repeated:
		a.write(m)
		fallthrough
	default:
		a.write(m)
	}
}

func (a *agent) send(payloadType uint32, payload []byte) {
	a.sending.Lock()
	m := newSSMMessage("output_stream_data", a.sequence, uint64(max(1-a.sequence, 0)), payloadType, payload)
	a.sequence = a.sequence + 1
	a.unacked = append(a.unacked, sentMessage{m, time.Now()})
	a.sending.Unlock()
	a.post(m)
}

// overdue returns the oldest message if it is time to send that again. It also reports whether any is waiting.
func (a *agent) overdue(after time.Duration) (_ ssmMessage, waiting bool) {
	a.sending.Lock()
	defer a.sending.Unlock()
	if len(a.unacked) == 0 || time.Since(a.unacked[0].at) < after {
		return nil, len(a.unacked) > 0
	}
	return a.unacked[0].ssmMessage, true
}

func (a *agent) greet() {
	publication := newSSMMessage("start_publication", 0, 0, 0, []byte("start_publication"))
	clear(publication[80:120]) // its digest and length are wrong
	a.write(publication)
	a.send(5, fmt.Appendf(nil, `{"AgentVersion":"3.3.0.0","RequestedClientActions":[{"ActionType":"SessionType",`+
		`"ActionParameters":{"SessionType":"Port","Properties":{"portNumber":%q}}}]}`, a.port))
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); a.session.Err() == nil; <-ticks {
			if m, _ := a.overdue(200 * time.Millisecond); m != nil {
				a.post(m)
			}
		}
	}()
}

// serve carries the session over one socket.
func (a *agent) serve(socket *websocket.Conn) {
	a.receiving.Lock()
	defer a.receiving.Unlock()
	a.socket.Store(socket)
	a.greeting.Do(a.greet)
	for messages := 1; ; messages++ {
		kind, data, err := socket.Read(a.ctx)
		m := ssmMessage(data)
		if err != nil || !a.require(kind == websocket.MessageBinary && m.valid(), "ssm: a malformed message") {
			return
		}
		if messages == a.CutEvery {
			a.locked(func() { a.report.Cuts++ })
			return
		}
		a.saw("%s", m.describe())
		switch {
		case a.strikes():
		case m.kind() == "acknowledge":
			a.acknowledged(m)
		case a.require(m.kind() == "input_stream_data", "ssm: an unknown type of message"):
			a.receive(m)
		}
	}
}

type acknowledgement struct {
	AcknowledgedMessageType           string
	AcknowledgedMessageID             string `json:"AcknowledgedMessageId"`
	AcknowledgedMessageSequenceNumber int64
	IsSequentialMessage               bool
}

func (a *agent) acknowledged(m ssmMessage) {
	var ack acknowledgement
	_ = json.Unmarshal(m.payload(), &ack) // it then matches nothing
	a.sending.Lock()
	defer a.sending.Unlock()
	if i := slices.IndexFunc(a.unacked, func(s sentMessage) bool { return s.sequence() == ack.AcknowledgedMessageSequenceNumber }); i >= 0 {
		a.require(ack == acknowledgement{"output_stream_data", a.unacked[i].id(), ack.AcknowledgedMessageSequenceNumber, true}, "ssm: a wrong acknowledgement")
		a.unacked = slices.Delete(a.unacked, i, i+1)
	}
}

func (a *agent) receive(m ssmMessage) {
	if m.payloadType() == 1 && a.conn != nil && !a.withheld {
		a.withheld = true
		return
	}
	ack, _ := json.Marshal(acknowledgement{m.kind(), m.id(), m.sequence(), true})
	a.post(newSSMMessage("acknowledge", 0, 3, 0, ack))
	if m.sequence() >= a.expected {
		a.held[m.sequence()] = m
	}
	for m := a.held[a.expected]; m != nil; m = a.held[a.expected] {
		delete(a.held, a.expected)
		a.expected++
		a.handle(m)
	}
}

func (a *agent) handle(m ssmMessage) {
	const mostPerSecond = 1000
	switch m.payloadType() {
	case 6:
		a.connect(m.payload())
	case 10:
		if m.u32(120) == 2 {
			a.end("")
		}
	case 1:
		// The sender's clock is used, so that a busy test machine cannot bunch the messages up.
		a.created = append(a.created, m.created())
		if len(a.created) > mostPerSecond {
			a.require(m.created()-a.created[0] >= 1000, "ssm: over 1,000 messages in a second")
			a.created = a.created[1:]
		}
		if a.conn != nil { // earlier data is thrown away
			_, _ = a.conn.Write(m.payload()) // relay sees the end too
		}
	}
}

// connect completes the handshake, and dials the port.
func (a *agent) connect(response []byte) {
	var r struct {
		ProcessedClientActions []struct{ ActionStatus int }
	}
	if json.Unmarshal(response, &r) != nil || len(r.ProcessedClientActions) != 1 || r.ProcessedClientActions[0].ActionStatus != 1 {
		a.end("The handshake failed")
		return
	}
	a.send(7, []byte(`{"HandshakeTimeToComplete":1000000,"CustomerMessage":""}`))
	conn, err := a.dial(a.target, a.port)
	if err != nil {
		a.end("Unable to start port session: dial tcp 127.0.0.1:" + a.port + ": connect: connection refused")
		return
	}
	a.conn = conn
	context.AfterFunc(a.session, func() { conn.Close() })
	go a.relay(conn)
}

func (a *agent) relay(conn net.Conn) {
	for buf := make([]byte, 1024); ; time.Sleep(time.Millisecond) {
		n, err := conn.Read(buf)
		if err != nil {
			break
		}
		a.send(1, buf[:n])
	}
	// The real agent waits two seconds at most, which is too little for a test that loses messages.
	for _, waiting := a.overdue(0); waiting && a.session.Err() == nil; _, waiting = a.overdue(0) {
		time.Sleep(5 * time.Millisecond)
	}
	a.end("")
}
