package ssm

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/cloudroster/roster/providers"
)

// clientVersion must be a dotted number. It is the protocol's version, and not roster's.
const clientVersion = "1.2.0.0"

// opening returns the first message on a socket.
func opening(token, clientID string) []byte {
	return toJSON(struct {
		MessageSchemaVersion string
		RequestID            string `json:"RequestId"`
		TokenValue           string
		ClientID             string `json:"ClientId"`
		ClientVersion        string
	}{"1.0", uuid.NewString(), token, clientID, clientVersion})
}

type handshakeRequest struct {
	RequestedClientActions []struct {
		ActionType       string
		ActionParameters struct {
			SessionType string
			Properties  struct{ Type string }
		}
	}
}

type processedAction struct {
	ActionType   string
	ActionStatus int
	ActionResult *struct{}
	Error        string
}

// answer returns the response to the agent's request.
// The error is set if that refuses something, which ends the session.
func answer(request []byte) (response []byte, refused error) {
	const success, unsupported = 1, 3
	var r handshakeRequest
	if err := json.Unmarshal(request, &r); err != nil {
		refused = fmt.Errorf("the SSM agent's handshake cannot be read: %w", err)
	}
	var processed []processedAction
	for _, action := range r.RequestedClientActions {
		p := processedAction{ActionType: action.ActionType, ActionStatus: success}
		about := action.ActionParameters
		// The type LocalPortForwarding would multiplex the stream.
		if action.ActionType != "SessionType" || about.SessionType != "Port" || about.Properties.Type == "LocalPortForwarding" {
			asked := strings.Join(strings.Fields(action.ActionType+" "+about.SessionType+" "+about.Properties.Type), " ")
			refused = &providers.Error{Message: "the SSM agent asks for " + asked + ", which the built-in client lacks", Hint: "set tunnel_client: vendor"}
			p.ActionStatus = unsupported
			p.Error = "not supported"
		}
		processed = append(processed, p)
	}
	return toJSON(struct {
		ClientVersion          string
		ProcessedClientActions []processedAction
		Errors                 []string
	}{clientVersion, processed, nil}), refused
}
