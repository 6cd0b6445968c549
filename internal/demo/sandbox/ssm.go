package sandbox

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// sessionCall answers StartSession, ResumeSession and TerminateSession.
func (c *Cloud) sessionCall(s *State, request Request, in call) (object, *Fault) {
	r := &c.relays
	var a *agent
	r.locked(func() { a = r.ssm[in.SessionID] })
	switch request.Action {
	case "StartSession":
		r.saw("ssm start %s %v", in.DocumentName, in.Parameters)
		target := s.running(func(i *Instance) bool {
			return i.ID == in.Target && i.Account == request.Account && i.Region == request.Place
		})
		switch {
		case !r.withinQuota(request.Account+request.Place, s.Relay.StartsPerSecond):
			return nil, refusal("ThrottlingException")
		case in.DocumentName != "AWS-StartSSHSession" || len(in.Parameters["portNumber"]) != 1:
			return nil, refusal("InvalidDocument")
		case target == nil:
			return nil, refusal("TargetNotConnected")
		}
		a = newAgent(r, s.Relay, target, in.Parameters["portNumber"][0])
	case "TerminateSession":
		if a != nil && a.target.Account == request.Account {
			a.end("")
		}
		return object{"SessionId": in.SessionID}, nil
	}
	if a == nil {
		return nil, refusal("DoesNotExistException")
	}
	token := "sandbox-session-token-" + rand.Text()
	a.token.Store(&token)
	return object{"SessionId": a.id, "TokenValue": token, "StreamUrl": "ws" + strings.TrimPrefix(c.URL(), "http") + "/v1/data-channel/" + a.id + "?role=publish_subscribe"}, nil
}

// withinQuota counts a start, if there have been fewer than so many in the last second.
func (r *relays) withinQuota(quota string, perSecond int) (ok bool) {
	r.locked(func() {
		recent := slices.DeleteFunc(r.starts[quota], func(t time.Time) bool { return time.Since(t) > time.Second })
		ok = perSecond == 0 || len(recent) < perSecond
		if ok {
			recent = append(recent, time.Now())
		} else {
			r.report.Throttled++
		}
		r.starts[quota] = recent
	})
	return ok
}

func (c *Cloud) serveDataChannel(w http.ResponseWriter, request *http.Request) {
	r := &c.relays
	var a *agent
	r.locked(func() { a = r.ssm[request.PathValue("session")] })
	_, fault := c.admit(request, Request{Action: "OpenDataChannel", Filter: request.PathValue("session")})
	if signature := signatureOf(request); signature.value != "" && a != nil {
		r.saw("ssm signed upgrade")
		account, _, ok := signature.signer(request, "ssmmessages")
		r.require(ok && account == a.target.Account, "ssm: a wrong signature")
	}
	if a == nil {
		fault = &Fault{Status: http.StatusNotFound}
	}
	socket := r.accept(w, request, fault)
	if socket == nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	kind, first, err := socket.Read(r.ctx)
	if err != nil {
		return
	}
	var opening map[string]string
	_ = json.Unmarshal(first, &opening) // it then has no token
	for _, key := range sortedKeys(opening) {
		r.saw("ssm opening %s", key)
	}
	a.clientID.CompareAndSwap(nil, opening["ClientId"])
	if r.require(kind == websocket.MessageText && opening["TokenValue"] == *a.token.Load() && opening["MessageSchemaVersion"] == "1.0" &&
		len(opening["RequestId"]) == 36 && len(opening["ClientId"]) == 36 && a.clientID.Load() == opening["ClientId"], "ssm: a wrong opening") {
		a.serve(socket)
	}
}

// An ssmMessage is the bytes of one.
// It shares no code with the client, so that one mistake is less likely to be in both.
type ssmMessage []byte

func newSSMMessage(kind string, sequence int64, flags uint64, payloadType uint32, payload []byte) ssmMessage {
	be := binary.BigEndian
	digest := sha256.Sum256(payload)
	m := be.AppendUint32(fmt.Appendf(be.AppendUint32(nil, 116), "%-32s", kind), 1)
	m = be.AppendUint64(be.AppendUint64(be.AppendUint64(m, uint64(time.Now().UnixMilli())), uint64(sequence)), flags)
	m = append(append(m, rand.Text()[:16]...), digest[:]...)
	return append(be.AppendUint32(be.AppendUint32(m, payloadType), uint32(len(payload))), payload...)
}

// closedMessage has the shorter header, and the other padding, that the service gives this one type.
func closedMessage(output string) ssmMessage {
	payload, _ := json.Marshal(object{"MessageType": "channel_closed", "SchemaVersion": 1, "Output": output})
	m := newSSMMessage("channel_closed"+strings.Repeat("\x00", 18), 0, 0, 0, payload)
	m[3] = 112
	return slices.Delete(m, 112, 116)
}

func (m ssmMessage) u32(at int) uint32   { return binary.BigEndian.Uint32(m[at:]) }
func (m ssmMessage) u64(at int) uint64   { return binary.BigEndian.Uint64(m[at:]) }
func (m ssmMessage) kind() string        { return strings.TrimRight(string(m[4:36]), " ") }
func (m ssmMessage) created() uint64     { return m.u64(40) }
func (m ssmMessage) sequence() int64     { return int64(m.u64(48)) }
func (m ssmMessage) payloadType() uint32 { return m.u32(112) }
func (m ssmMessage) payload() []byte     { return m[120:] }

func (m ssmMessage) id() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", []byte(m[72:76]), []byte(m[76:78]), []byte(m[78:80]), []byte(m[64:66]), []byte(m[66:72]))
}

func (m ssmMessage) valid() bool {
	if len(m) < 120 {
		return false
	}
	digest := sha256.Sum256(m.payload())
	return m.u32(0) == 116 && m.u32(36) == 1 && m.created() != 0 && bytes.Equal(m[80:112], digest[:]) && int(m.u32(116)) == len(m.payload()) && len(m.payload()) <= 1024
}

// describe leaves out what differs from one message to the next.
func (m ssmMessage) describe() string {
	var fields object
	if m.payloadType() != 1 {
		_ = json.Unmarshal(m.payload(), &fields) // a flag is no JSON
	}
	return fmt.Sprintf("ssm %s, flags %d, payload type %d %v", m.kind(), m.u64(56), m.payloadType(), sortedKeys(fields))
}
