package tunnel

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/providers"
)

// An UpgradeError is an HTTP response with which the relay refused to open a WebSocket.
type UpgradeError struct {
	Status int
	// Code and Message come from the response's body, if it has one.
	Code    string `json:"ErrorCode"`
	Message string
}

func newUpgradeError(response *http.Response) *UpgradeError {
	body, _ := io.ReadAll(response.Body) // the library has already read it into memory
	e := new(UpgradeError)
	if json.Unmarshal(body, e) != nil {
		e.Message = string(body)
	}
	e.Status = response.StatusCode
	// When a service rejects a signature, it quotes the request, including the session token.
	words := strings.Fields(redact.Credentials(e.Message))
	e.Message = fmt.Sprintf("%.300s", strings.Join(words, " "))
	return e
}

func (e *UpgradeError) Error() string {
	detail := strings.TrimSpace(e.Code + " " + e.Message)
	return strings.TrimRight(fmt.Sprintf("the relay refused with HTTP %d: %s", e.Status, detail), ".: ")
}

// Explain converts e to an error for the user. deniedHint is the hint to give if a permission is missing.
func (e *UpgradeError) Explain(deniedHint string) *providers.Error {
	explained := &providers.Error{Message: e.Error()}
	hasThrottlingCode := strings.Contains(e.Code, "Throttl") || strings.Contains(e.Code, "LimitExceeded")
	switch {
	case e.Status == http.StatusTooManyRequests, hasThrottlingCode:
		explained.Kind = providers.ErrThrottled
		explained.Hint = "the relay is at its limit: try again later, or lower --parallel"
	case e.Status == http.StatusUnauthorized, e.Status == http.StatusForbidden:
		explained.Kind = providers.ErrDenied
		explained.Hint = deniedHint
	case e.Status >= http.StatusInternalServerError:
		explained.Kind = providers.ErrTransient
	}
	return explained
}

func networkError(err error) error {
	e := &providers.Error{
		Message: "the relay cannot be reached: " + err.Error(),
		Hint:    "check that this machine may open WebSockets to it, through any HTTP proxy",
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		e.Kind = providers.ErrTransient
	}
	return e
}

// A CloseError says why a socket ended.
type CloseError struct {
	// Code is the relay's WebSocket close code, or CodeLost.
	Code   int
	Reason string
}

// Values of CloseError.Code that all the protocols share.
const (
	// CodeLost means that the connection was lost without a close frame from the relay.
	CodeLost = 0
	// CodeNormal means that the relay closed the socket without an error.
	CodeNormal = int(websocket.StatusNormalClosure)
)

func (e *CloseError) Error() string {
	if e.Code == CodeLost {
		return "the connection to the relay was lost: " + e.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("the relay closed the tunnel with code %d: %s", e.Code, e.Reason), ": ")
}
