package relay

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// handleSessionCall answers StartSession, ResumeSession and TerminateSession.
func (r *Services) handleSessionCall(
	s *sandbox.State, request sandbox.Request, in sandbox.JSONRequest,
) (sandbox.Object, *sandbox.Fault) {
	session := r.findSSMSession(in.SessionID)
	switch request.Action {
	case "StartSession":
		r.recordWire("ssm start %s %v", in.DocumentName, in.Parameters)
		target := findRunning(s, func(i *sandbox.Instance) bool {
			return i.ID == in.Target && i.Account == request.Account && i.Region == request.Place
		})
		switch {
		case !r.allowSSMStart(request.Account+request.Place, r.currentBehavior().StartsPerSecond):
			return nil, sandbox.BadRequest("ThrottlingException")
		case in.DocumentName != "AWS-StartSSHSession" || len(in.Parameters["portNumber"]) != 1:
			return nil, sandbox.BadRequest("InvalidDocument")
		case target == nil:
			return nil, sandbox.BadRequest("TargetNotConnected")
		}
		session = r.startSSM(r.currentBehavior(), target, in.Parameters["portNumber"][0])
	case "TerminateSession":
		if session != nil && session.target.Account == request.Account {
			session.end("")
		}
		return sandbox.Object{"SessionId": in.SessionID}, nil
	}
	if session == nil {
		return nil, sandbox.BadRequest("DoesNotExistException")
	}
	token := "sandbox-session-token-" + rand.Text()
	session.token.Store(&token)
	stream := session.streams.Add(1)
	origin := "ws" + strings.TrimPrefix(r.cloud.URL(), "http")
	return sandbox.Object{
		"SessionId":  session.id,
		"TokenValue": token,
		"StreamUrl":  fmt.Sprintf("%s/v1/data-channel/%s?role=publish_subscribe&stream=%d", origin, session.id, stream),
	}, nil
}

// findSSMSession returns an open session, or nil.
func (r *Services) findSSMSession(id string) *ssmSession {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ssmSessions[id]
}

// allowSSMStart reports whether fewer than perSecond sessions have started under quotaKey in the last second.
// If so, it counts one more. A perSecond of zero means no limit.
func (r *Services) allowSSMStart(quotaKey string, perSecond int) bool {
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
func (r *Services) serveDataChannel(w http.ResponseWriter, request *http.Request) {
	id := request.PathValue("session")
	session := r.findSSMSession(id)
	_, fault := r.cloud.BeginRequest(request, sandbox.Request{Action: "OpenDataChannel", Filter: id})
	if session == nil || request.FormValue("stream") != fmt.Sprint(session.streams.Load()) { // a resume ends the old URL
		fault = &sandbox.Fault{Status: http.StatusNotFound}
	} else if signature := signatureOf(request); signature.value != "" {
		r.recordWire("ssm signed upgrade")
		account, _, ok := signature.verify(request, "ssmmessages")
		r.require(ok && account == session.target.Account, "ssm: a wrong signature")
	}
	socket := acceptWebSocket(w, request, fault)
	if socket == nil {
		return
	}
	defer r.track(socket, "ssm")()

	kind, first, err := socket.Read(r.ctx)
	if err != nil {
		return
	}
	var opening map[string]string
	_ = json.Unmarshal(first, &opening) // a malformed message has no token, so it fails the check below
	for _, key := range slices.Sorted(maps.Keys(opening)) {
		r.recordWire("ssm opening %s", key)
	}
	session.clientID.CompareAndSwap(nil, opening["ClientId"])
	if r.require(kind == websocket.MessageText && session.isValidOpening(opening), "ssm: a wrong opening") {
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
