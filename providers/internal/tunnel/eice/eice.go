// Package eice speaks to an EC2 Instance Connect Endpoint. Its messages are the connection's own bytes,
// with no acknowledgement, so a socket that is lost cannot be resumed.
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

// largestMessage is what the AWS CLI keeps to.
const largestMessage = 65_000

// Dial opens a tunnel at a URL that has just been signed. The port's own failure shows only in the first Read.
func Dial(ctx context.Context, client *http.Client, signedURL string) (net.Conn, error) {
	socket, err := tunnel.Dial(ctx, client, signedURL, nil)
	if refusal, ok := errors.AsType[*tunnel.Refusal](err); ok {
		e := refusal.Explain(deniedHint)
		e.Hint = cmp.Or(e.Hint, Advice(refusal.Message))
		return nil, e
	}
	if err != nil {
		return nil, err
	}
	return tunnel.Start(func(ctx context.Context, local io.ReadWriter) error {
		defer socket.Cut()
		defer context.AfterFunc(ctx, socket.Cut)()
		go send(ctx, socket, local)
		return receive(socket, local)
	}, nil), nil
}

func send(ctx context.Context, socket *tunnel.Socket, local io.Reader) {
	for buf := make([]byte, largestMessage); ; {
		n, err := local.Read(buf)
		if err != nil {
			socket.Close(ctx)
			return
		}
		socket.Write(buf[:n]) // receive reports a failure
	}
}

func receive(socket *tunnel.Socket, local io.Writer) error {
	for {
		message, text, closed := socket.Read()
		switch {
		case closed != nil && closed.Code == tunnel.Normal && Advice(closed.Reason) == "":
			return nil
		case closed != nil && closed.Code == 0:
			return &providers.Error{Message: closed.Error(), Kind: providers.ErrTransient}
		case closed != nil:
			return &providers.Error{Message: closed.Error(), Hint: Advice(closed.Reason)}
		case text:
			return errors.New("the endpoint sent text in place of data")
		case len(message) > 0:
			_, _ = local.Write(message) // it fails once the user has closed the tunnel, and send then ends it
		}
	}
}

// deniedHint is the advice for a lack of permission.
const deniedHint = "allow ec2-instance-connect:OpenTunnel on the endpoint, with no condition that this port, this address or an hour's tunnel would fail"

// Advice says what to do about something that the endpoint said, or "".
func Advice(said string) string {
	said = strings.ToLower(said)
	switch {
	case strings.Contains(said, "unable to connect to target"):
		return "check that sshd is up, and that the security groups of the instance and the endpoint let the one reach the other"
	case strings.Contains(said, "remoteport"):
		return "an endpoint is known to pass only ports 22 and 3389"
	}
	return ""
}
