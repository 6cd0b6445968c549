package iap

import (
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// The codes with which IAP closes a socket. IAP reports most failures this way, after a successful upgrade.
const (
	codeUnknownError   = 4000
	codeCannotConnect  = 4003
	codeReauthenticate = 4004
	codeWriteFailed    = 4009
	codeReadFailed     = 4010
	codeNotAuthorized  = 4033
	codeLookupFailed   = 4047
	codeLookupFailed2  = 4051
)

// deniedHint is the hint for a missing permission.
const deniedHint = "grant iap.tunnelInstances.accessViaIAP, which is in roles/iap.tunnelResourceAccessor, " +
	"and check any access level"

// Explain returns the Hint and the Kind for a close code. It leaves Message empty.
func Explain(code int) *providers.Error {
	switch code {
	case codeCannotConnect:
		return &providers.Error{
			Hint: "add a firewall rule that lets 35.235.240.0/20 reach the port (2600:2d00:1:7::/64 for IPv6), " +
				"and check that sshd is up",
		}
	case codeNotAuthorized:
		return &providers.Error{Hint: deniedHint, Kind: providers.ErrDenied}
	case codeLookupFailed, codeLookupFailed2:
		return &providers.Error{Hint: "check that the instance is running, and still has that name and zone"}
	case tunnel.CodeLost, codeUnknownError, codeReauthenticate, codeWriteFailed, codeReadFailed:
		return &providers.Error{Kind: providers.ErrTransient}
	}
	return new(providers.Error)
}

// explainClose returns the error for a closed socket. It returns nil for the codes that IAP uses when sshd itself
// closes the connection.
func explainClose(closed *tunnel.CloseError) error {
	switch closed.Code {
	case tunnel.CodeNormal, codeWriteFailed, codeReadFailed:
		return nil
	}
	e := Explain(closed.Code)
	e.Message = closed.Error()
	return e
}

func resumable(closed *tunnel.CloseError) bool {
	return closed.Code == tunnel.CodeLost || closed.Code == codeReauthenticate
}
