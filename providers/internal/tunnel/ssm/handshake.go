package ssm

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/cloudroster/roster/providers"
)

// clientVersion is the version of the protocol, not of roster. The AWS CLI warns about any earlier one.
const clientVersion = "1.2.764.0"

// openingMessage returns the first message to send on a socket, which presents the session's token.
func openingMessage(token, clientID string) []byte {
	return toJSON(struct {
		MessageSchemaVersion string
		RequestID            string `json:"RequestId"`
		TokenValue           string
		ClientID             string `json:"ClientId"`
		ClientVersion        string
	}{
		MessageSchemaVersion: "1.0",
		RequestID:            uuid.NewString(),
		TokenValue:           token,
		ClientID:             clientID,
		ClientVersion:        clientVersion,
	})
}

type handshakeRequest struct {
	RequestedClientActions []requestedAction
}

type requestedAction struct {
	ActionType       string
	ActionParameters struct {
		SessionType string
		Properties  struct{ Type string }
	}
}

// supported reports whether the agent asks for a plain port session.
// A session of the type LocalPortForwarding would multiplex the stream, which this client cannot do.
func (a requestedAction) supported() bool {
	isPortSession := a.ActionType == "SessionType" && a.ActionParameters.SessionType == "Port"
	return isPortSession && a.ActionParameters.Properties.Type != "LocalPortForwarding"
}

func (a requestedAction) String() string {
	words := a.ActionType + " " + a.ActionParameters.SessionType + " " + a.ActionParameters.Properties.Type
	return strings.Join(strings.Fields(words), " ")
}

type handshakeResponse struct {
	ClientVersion          string
	ProcessedClientActions []processedAction
	Errors                 []string
}

// Values of processedAction.ActionStatus.
const (
	actionSucceeded   = 1
	actionUnsupported = 3
)

type processedAction struct {
	ActionType   string
	ActionStatus int
	ActionResult *struct{}
	Error        string
}

// respondToHandshake returns the response to the agent's handshake request. If the request is malformed or asks for
// an unsupported feature, it also returns an error. Send the response anyway: the agent then ends the session.
func respondToHandshake(payload []byte) (response []byte, failure error) {
	var request handshakeRequest
	if err := json.Unmarshal(payload, &request); err != nil {
		failure = fmt.Errorf("the SSM agent's handshake cannot be read: %w", err)
	}
	var results []processedAction
	for _, action := range request.RequestedClientActions {
		result := processedAction{ActionType: action.ActionType, ActionStatus: actionSucceeded}
		if !action.supported() {
			result.ActionStatus = actionUnsupported
			result.Error = "not supported"
			failure = &providers.Error{
				Message: "the SSM agent asks for " + action.String() + ", which the built-in client lacks",
				Hint:    "set tunnel_client: vendor",
			}
		}
		results = append(results, result)
	}
	return toJSON(handshakeResponse{ClientVersion: clientVersion, ProcessedClientActions: results}), failure
}
