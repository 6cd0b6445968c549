package forward

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/things-go/go-socks5"
	"github.com/things-go/go-socks5/statute"
)

// serveSOCKS answers one SOCKS5 client. Only its CONNECT is served, and the host looks up any name.
func (f *Forwarder) serveSOCKS(ctx context.Context, client *net.TCPConn) error {
	_ = client.SetReadDeadline(time.Now().Add(patience))
	connect := func(_ context.Context, _ io.Writer, request *socks5.Request) error {
		_ = client.SetReadDeadline(time.Time{})
		server, err := f.dial(ctx, request.DestAddr.String())
		if err != nil {
			_ = client.SetLinger(-1) // so that the reply arrives
			_ = socks5.SendReply(client, replyFor(err), nil)
			return err
		}
		_ = socks5.SendReply(client, statute.RepSuccess, &net.TCPAddr{IP: net.IPv4zero}) // join meets any error too
		join(client, request.Reader, server)
		return nil
	}
	err := socks5.NewServer(
		socks5.WithResolver(unresolved{}), socks5.WithRule(&socks5.PermitCommand{EnableConnect: true}), socks5.WithConnectHandle(connect),
	).ServeConn(client)
	if err != nil {
		return fmt.Errorf("SOCKS5: %w", err)
	}
	return nil
}

// replyFor goes by sshd's words, which are all that it gives.
func replyFor(err error) uint8 {
	if strings.HasSuffix(err.Error(), "refused") {
		return statute.RepConnectionRefused
	}
	return statute.RepHostUnreachable
}

// unresolved leaves a name as it is.
type unresolved struct{}

func (unresolved) Resolve(ctx context.Context, _ string) (context.Context, net.IP, error) {
	return ctx, nil, nil
}
