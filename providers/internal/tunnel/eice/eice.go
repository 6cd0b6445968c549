// Package eice is a client for EC2 Instance Connect Endpoints.
//
// Each WebSocket message holds raw bytes of the TCP stream. The protocol has no acknowledgements, so a tunnel cannot
// be resumed after its socket is lost.
package eice

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// maxMessageSize is the size of the largest message that the AWS CLI sends.
const maxMessageSize = 65_000

// deniedHint is the hint for a missing permission.
const deniedHint = "allow ec2-instance-connect:OpenTunnel on the endpoint, " +
	"with no condition that this port, this address or an hour's tunnel would fail"

// Dial opens a tunnel at a freshly signed URL.
// If the endpoint cannot connect to the instance's port, Dial still succeeds and the first Read fails.
func Dial(ctx context.Context, client *http.Client, signedURL string) (net.Conn, error) {
	socket, err := tunnel.Dial(ctx, client, signedURL, nil)
	if upgradeErr, ok := errors.AsType[*tunnel.UpgradeError](err); ok {
		e := upgradeErr.Explain(deniedHint)
		e.Hint = cmp.Or(e.Hint, Hint(upgradeErr.Message))
		return nil, e
	}
	if err != nil {
		return nil, err
	}
	protocol := func(ctx context.Context, local io.ReadWriter) error {
		defer socket.Abort()
		stop := context.AfterFunc(ctx, socket.Abort)
		defer stop()
		go send(ctx, socket, local)
		return receive(socket, local)
	}
	return tunnel.Start(protocol, nil), nil
}

func send(ctx context.Context, socket *tunnel.Socket, local io.Reader) {
	buf := make([]byte, maxMessageSize)
	for {
		n, err := local.Read(buf)
		if err != nil {
			socket.Close(ctx)
			return
		}
		socket.Write(buf[:n]) // if this fails, receive reports why
	}
}

func receive(socket *tunnel.Socket, local io.Writer) error {
	for {
		message, isText, closed := socket.Read()
		switch {
		case closed != nil:
			return explainClose(closed)
		case isText:
			return errors.New("the endpoint sent text in place of data")
		case len(message) > 0:
			// This fails only after the caller has closed the tunnel, and then send closes the socket.
			_, _ = local.Write(message)
		}
	}
}

// explainClose returns the error for a closed socket, or nil for a normal close.
// A close with the normal code is still an error if its reason is a known failure.
func explainClose(closed *tunnel.CloseError) error {
	hint := Hint(closed.Reason)
	switch {
	case closed.Code == tunnel.CodeNormal && hint == "":
		return nil
	case closed.Code == tunnel.CodeLost:
		return &providers.Error{Message: closed.Error(), Kind: providers.ErrTransient}
	}
	return &providers.Error{Message: closed.Error(), Hint: hint}
}

// Hint says how to fix the failure that a message from the endpoint describes. It returns "" for an unknown message.
func Hint(message string) string {
	message = strings.ToLower(message)
	switch {
	case strings.Contains(message, "unable to connect to target"):
		return "check that sshd is up, and that the security groups of the instance and the endpoint " +
			"allow traffic from the endpoint to the instance"
	case strings.Contains(message, "remoteport"):
		return "an endpoint is known to pass only ports 22 and 3389"
	}
	return ""
}
