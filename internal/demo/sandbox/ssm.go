package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// handleSessionCall answers StartSession, ResumeSession and TerminateSession.
func (c *Cloud) handleSessionCall(s *State, request Request, in jsonRequest) (object, *Fault) {
	relays := c.relays
	session := relays.findSSMSession(in.SessionID)
	switch request.Action {
	case "StartSession":
		relays.recordWire("ssm start %s %v", in.DocumentName, in.Parameters)
		target := s.findRunning(func(i *Instance) bool {
			return i.ID == in.Target && i.Account == request.Account && i.Region == request.Place
		})
		switch {
		case !relays.allowSSMStart(request.Account+request.Place, s.Relay.StartsPerSecond):
			return nil, badRequest("ThrottlingException")
		case in.DocumentName != "AWS-StartSSHSession" || len(in.Parameters["portNumber"]) != 1:
			return nil, badRequest("InvalidDocument")
		case target == nil:
			return nil, badRequest("TargetNotConnected")
		}
		session = relays.startSSM(s.Relay, target, in.Parameters["portNumber"][0])
	case "TerminateSession":
		if session != nil && session.target.Account == request.Account {
			session.end("")
		}
		return object{"SessionId": in.SessionID}, nil
	}
	if session == nil {
		return nil, badRequest("DoesNotExistException")
	}
	token := "sandbox-session-token-" + rand.Text()
	session.token.Store(&token)
	stream := session.streams.Add(1)
	origin := "ws" + strings.TrimPrefix(c.URL(), "http")
	return object{
		"SessionId":  session.id,
		"TokenValue": token,
		"StreamUrl":  fmt.Sprintf("%s/v1/data-channel/%s?role=publish_subscribe&stream=%d", origin, session.id, stream),
	}, nil
}

// findSSMSession returns an open session, or nil.
func (r *relayServices) findSSMSession(id string) *ssmSession {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ssmSessions[id]
}

// allowSSMStart reports whether fewer than perSecond sessions have started under quotaKey in the last second.
// If so, it counts one more. A perSecond of zero means no limit.
func (r *relayServices) allowSSMStart(quotaKey string, perSecond int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	recent := slices.DeleteFunc(r.ssmStarts[quotaKey], func(t time.Time) bool { return time.Since(t) > time.Second })
	allowed := perSecond == 0 || len(recent) < perSecond
	if allowed {
		recent = append(recent, time.Now())
	} else {
		r.report.Throttled++
	}
	r.ssmStarts[quotaKey] = recent
	return allowed
}

// serveDataChannel serves the WebSocket of an SSM session.
func (c *Cloud) serveDataChannel(w http.ResponseWriter, r *http.Request) {
	relays := c.relays
	id := r.PathValue("session")
	session := relays.findSSMSession(id)
	_, fault := c.beginRequest(r, Request{Action: "OpenDataChannel", Filter: id})
	if session == nil || r.FormValue("stream") != fmt.Sprint(session.streams.Load()) { // a resume ends the old URL
		fault = &Fault{Status: http.StatusNotFound}
	} else if signature := signatureOf(r); signature.value != "" {
		relays.recordWire("ssm signed upgrade")
		account, _, ok := signature.verify(r, "ssmmessages")
		relays.require(ok && account == session.target.Account, "ssm: a wrong signature")
	}
	socket := acceptWebSocket(w, r, fault)
	if socket == nil {
		return
	}
	defer relays.track(socket, "ssm")()

	kind, first, err := socket.Read(relays.ctx)
	if err != nil {
		return
	}
	var opening map[string]string
	_ = json.Unmarshal(first, &opening) // a malformed message has no token, so it fails the check below
	for _, key := range sortedKeys(opening) {
		relays.recordWire("ssm opening %s", key)
	}
	session.clientID.CompareAndSwap(nil, opening["ClientId"])
	if relays.require(kind == websocket.MessageText && session.isValidOpening(opening), "ssm: a wrong opening") {
		session.serve(socket)
	}
}

// isValidOpening checks the first message on a socket.
func (s *ssmSession) isValidOpening(opening map[string]string) bool {
	const uuidLength = 36
	return opening["TokenValue"] == *s.token.Load() &&
		opening["MessageSchemaVersion"] == "1.0" &&
		len(opening["RequestId"]) == uuidLength &&
		len(opening["ClientId"]) == uuidLength &&
		opening["ClientId"] == s.clientID.Load()
}
