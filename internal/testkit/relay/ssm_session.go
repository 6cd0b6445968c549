package relay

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

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// An ssmSession simulates both the SSM service and the instance's agent, for one session.
type ssmSession struct {
	relays   *Services
	behavior Behavior
	id       string
	target   *sandbox.Instance
	port     string

	// token is the one from the latest StartSession or ResumeSession call.
	token atomic.Pointer[string]
	// streams counts those calls.
	streams atomic.Int64
	// clientID is the one from the first socket. Every later socket must present the same id.
	clientID      atomic.Value
	socket        atomic.Pointer[websocket.Conn]
	handshakeOnce sync.Once
	// ctx ends when the session does.
	ctx    context.Context
	cancel func()

	// sendMu guards unacked and nextSendSequence.
	sendMu sync.Mutex
	// unacked holds the sent messages that the client has not acknowledged, oldest first.
	unacked          []sentMessage
	nextSendSequence int64

	// receiveMu is held for as long as a socket is being read. It guards the remaining fields.
	receiveMu           sync.Mutex
	nextReceiveSequence int64
	// pending holds the messages that have arrived out of order.
	pending map[int64]ssmMessage
	// sentTimes holds the creation times of the latest data messages and acknowledgements, in Unix milliseconds, in order.
	sentTimes []uint64
	// conn is the connection to the instance's port.
	conn net.Conn
	// droppedFirstData is set once the first data message has been dropped without an acknowledgement.
	// The real agent may do that while it is connecting to the port.
	droppedFirstData bool
}

type sentMessage struct {
	message ssmMessage
	sentAt  time.Time
}

func (r *Services) startSSM(behavior Behavior, target *sandbox.Instance, port string) *ssmSession {
	s := &ssmSession{
		relays:   r,
		behavior: behavior,
		id:       "sandbox-" + strings.ToLower(rand.Text()),
		target:   target,
		port:     port,
		pending:  map[int64]ssmMessage{},
	}
	s.ctx, s.cancel = context.WithCancel(r.ctx)
	r.locked(func() {
		r.ssmSessions[s.id] = s
		r.report.Sessions++
	})
	return s
}

// end ends the session. reason is "" for a normal end.
func (s *ssmSession) end(reason string) {
	s.relays.locked(func() { delete(s.relays.ssmSessions, s.id) })
	if s.ctx.Err() == nil {
		s.cancel()
		s.write(newSSMClosedMessage(reason))
	}
}

func (s *ssmSession) write(m ssmMessage) {
	if socket := s.socket.Load(); socket != nil {
		_ = socket.Write(s.relays.ctx, websocket.MessageBinary, m) // a lost message is resent
	}
}

// writeUnreliably is like write, but may lose, delay or repeat the message. See [Behavior.Chaos].
func (s *ssmSession) writeUnreliably(m ssmMessage) {
	lose := s.behavior.disrupts()
	delay := s.behavior.disrupts()
	repeat := s.behavior.disrupts()
	switch {
	case lose:
	case delay:
		time.AfterFunc(5*time.Millisecond, func() { s.write(m) })
	case repeat:
		s.write(m)
		s.write(m)
	default:
		s.write(m)
	}
}

// send sends the next message of the output stream, and keeps it until it is acknowledged.
func (s *ssmSession) send(payloadType uint32, payload []byte) {
	s.sendMu.Lock()
	var flags uint64
	if s.nextSendSequence == 0 {
		flags = ssmFlagsFirstMessage
	}
	m := newSSMMessage("output_stream_data", s.nextSendSequence, flags, payloadType, payload)
	s.nextSendSequence++
	s.unacked = append(s.unacked, sentMessage{message: m, sentAt: time.Now()})
	s.sendMu.Unlock()
	s.writeUnreliably(m)
}

// oldestUnacked returns the oldest message that the client has not acknowledged, if there is one.
func (s *ssmSession) oldestUnacked() (sentMessage, bool) {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	if len(s.unacked) == 0 {
		return sentMessage{}, false
	}
	return s.unacked[0], true
}

func (s *ssmSession) startHandshake() {
	// The service starts with this message, whose digest and length are wrong.
	publication := newSSMMessage("start_publication", 0, 0, 0, []byte("start_publication"))
	clear(publication[ssmDigestAt:ssmPayloadAt])
	s.write(publication)

	const request = `{"AgentVersion":"3.3.0.0","RequestedClientActions":[{"ActionType":"SessionType",` +
		`"ActionParameters":{"SessionType":"Port","Properties":{"portNumber":%q}}}]}`
	s.send(ssmPayloadHandshakeRequest, fmt.Appendf(nil, request, s.port))
	go s.resendOverdue()
}

// resendOverdue keeps resending the oldest unacknowledged message, until the session ends.
func (s *ssmSession) resendOverdue() {
	ticks := time.Tick(100 * time.Millisecond)
	for s.ctx.Err() == nil {
		if oldest, ok := s.oldestUnacked(); ok && time.Since(oldest.sentAt) >= 200*time.Millisecond {
			s.writeUnreliably(oldest.message)
		}
		<-ticks
	}
}

// serve runs the session on one socket.
func (s *ssmSession) serve(socket *websocket.Conn) {
	s.receiveMu.Lock()
	defer s.receiveMu.Unlock()
	s.socket.Store(socket)
	s.handshakeOnce.Do(s.startHandshake)
	for messages := 1; ; messages++ {
		kind, data, err := socket.Read(s.relays.ctx)
		m := ssmMessage(data)
		if err != nil || !s.relays.require(kind == websocket.MessageBinary && m.valid(), "ssm: a malformed message") {
			return
		}
		if messages == s.behavior.CutEvery {
			s.relays.locked(func() { s.relays.report.Cuts++ })
			return
		}
		s.relays.recordWire("%s", m.describe())
		switch {
		case s.behavior.disrupts(): // the message is lost
		case m.kind() == "acknowledge":
			s.checkRate(m)
			s.handleAck(m)
		case s.relays.require(m.kind() == "input_stream_data", "ssm: an unknown type of message"):
			s.receive(m)
		}
	}
}

func (s *ssmSession) handleAck(m ssmMessage) {
	var ack ssmAck
	_ = json.Unmarshal(m.payload(), &ack) // a malformed payload is not the correct acknowledgement of any message
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	i := slices.IndexFunc(s.unacked, func(sent sentMessage) bool { return sent.message.sequence() == ack.Sequence })
	if i >= 0 {
		s.relays.require(ack == s.unacked[i].message.ack(), "ssm: a wrong acknowledgement")
		s.unacked = slices.Delete(s.unacked, i, i+1)
	}
}

// receive acknowledges a message of the input stream, and delivers any messages that are now in sequence.
func (s *ssmSession) receive(m ssmMessage) {
	if m.payloadType() == ssmPayloadData && s.conn != nil && !s.droppedFirstData {
		s.droppedFirstData = true
		return
	}
	ack, _ := json.Marshal(m.ack())
	s.writeUnreliably(newSSMMessage("acknowledge", 0, ssmFlagsAck, 0, ack))
	if m.sequence() >= s.nextReceiveSequence {
		s.pending[m.sequence()] = m
	}
	for {
		next, ok := s.pending[s.nextReceiveSequence]
		if !ok {
			return
		}
		delete(s.pending, s.nextReceiveSequence)
		s.nextReceiveSequence++
		s.deliver(next)
	}
}

func (s *ssmSession) deliver(m ssmMessage) {
	switch m.payloadType() {
	case ssmPayloadHandshakeResponse:
		s.connect(m.payload())
	case ssmPayloadFlag:
		if m.uint32At(ssmPayloadAt) == ssmEndSession {
			s.end("")
		}
	case ssmPayloadData:
		s.checkRate(m)
		if s.conn != nil { // data that arrives before the connection is discarded
			_, _ = s.conn.Write(m.payload()) // if conn has failed, forwardOutput ends the session
		}
	}
}

// RateViolation is reported for a client that sends too fast. Its acknowledgements count too.
const RateViolation = "ssm: over 1,000 messages in a second"

// checkRate records a violation if the client sends messages faster than the service allows.
// It uses the times in the messages, because a busy test machine could make the messages arrive in bursts.
func (s *ssmSession) checkRate(m ssmMessage) {
	const maxPerSecond = 1000
	at, _ := slices.BinarySearch(s.sentTimes, m.createdMilli())
	s.sentTimes = slices.Insert(s.sentTimes, at, m.createdMilli())
	if len(s.sentTimes) > maxPerSecond {
		elapsedMilli := s.sentTimes[maxPerSecond] - s.sentTimes[0]
		s.relays.require(elapsedMilli >= 1000, RateViolation)
		s.sentTimes = s.sentTimes[1:]
	}
}

// connect completes the handshake, and connects to the instance's port.
func (s *ssmSession) connect(handshakeResponse []byte) {
	const succeeded = 1
	var response struct {
		Actions []struct{ ActionStatus int } `json:"ProcessedClientActions"`
	}
	err := json.Unmarshal(handshakeResponse, &response)
	if err != nil || len(response.Actions) != 1 || response.Actions[0].ActionStatus != succeeded {
		s.end("The handshake failed")
		return
	}
	s.send(ssmPayloadHandshakeComplete, []byte(`{"HandshakeTimeToComplete":1000000,"CustomerMessage":""}`))
	conn, err := s.relays.dial(s.target, s.port)
	if err != nil {
		return // the real agent falls silent too
	}
	s.conn = conn
	context.AfterFunc(s.ctx, func() { conn.Close() })
	go s.forwardOutput(conn)
}

// forwardOutput sends what the instance writes to the client, and ends the session when conn ends.
func (s *ssmSession) forwardOutput(conn net.Conn) {
	buf := make([]byte, ssmMaxPayloadSize)
	for {
		n, err := conn.Read(buf)
		if err != nil {
			break
		}
		s.send(ssmPayloadData, buf[:n])
		time.Sleep(time.Millisecond)
	}
	// Wait for every acknowledgement. The real agent waits at most two seconds, which is too short for a test that
	// loses messages.
	for s.ctx.Err() == nil {
		if _, waiting := s.oldestUnacked(); !waiting {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	s.end("")
}
