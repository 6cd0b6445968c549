// Package iap is a client for the TCP forwarding protocol of Google's Identity-Aware Proxy.
package iap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// Relay is the address of Google's own service.
const Relay = "wss://tunnel.cloudproxy.app"

// Options say where a tunnel leads.
type Options struct {
	Client *http.Client
	// Relay is a URL with no path.
	Relay                   string
	Project, Zone, Instance string
	Port                    int
	// Token returns an OAuth access token. If fresh is set, the relay has asked for a new token, so a cached one
	// must not be returned.
	Token func(ctx context.Context, fresh bool) (string, error)
}

// resumeTimeout is how long to keep trying to resume a tunnel. It is the same as in gcloud.
const resumeTimeout = 15 * time.Minute

// Dial opens a tunnel, and returns once IAP has connected to the port.
// If the socket is lost later, the tunnel reconnects and resumes without losing data.
func Dial(ctx context.Context, o Options) (net.Conn, error) {
	query := url.Values{
		"project":   {o.Project},
		"instance":  {o.Instance},
		"interface": {"nic0"},
		"port":      {strconv.Itoa(o.Port)},
	}
	socket, err := o.dial(ctx, "connect", query, false)
	if err != nil {
		return nil, err
	}
	s := &session{
		options:    o,
		ready:      make(chan struct{}),
		wakeSender: tunnel.NewSignal(),
		spaceFreed: tunnel.NewSignal(),
	}
	protocol := func(ctx context.Context, local io.ReadWriter) error { return s.run(ctx, socket, local) }
	return tunnel.Start(protocol, nil).AwaitHandshake(ctx, s.ready)
}

// dial opens one socket. action is "connect" or "reconnect".
func (o Options) dial(ctx context.Context, action string, query url.Values, freshToken bool) (*tunnel.Socket, error) {
	token, err := o.Token(ctx, freshToken)
	if err != nil {
		return nil, err
	}
	query.Set("zone", o.Zone)
	query.Set("newWebsocket", "True")
	address := o.Relay + "/v4/" + action + "?" + query.Encode()
	header := http.Header{
		"Origin":        {"bot:iap-tunneler"},
		"Authorization": {"Bearer " + token},
		"User-Agent":    {"roster"},
	}
	socket, err := tunnel.Dial(ctx, o.Client, address, header, "relay.tunnel.cloudproxy.app")
	if upgradeErr, ok := errors.AsType[*tunnel.UpgradeError](err); ok {
		e := upgradeErr.Explain(deniedHint)
		if e.Kind == nil { // like gcloud, treat any other 40x as a likely missing permission
			e.Kind = providers.ErrDenied
			e.Hint = deniedHint
		}
		return nil, e
	}
	return socket, err
}

// run is the session's [tunnel.Protocol]. It starts on socket, and reconnects each time that the socket is lost.
func (s *session) run(ctx context.Context, socket *tunnel.Socket, local io.ReadWriter) error {
	go s.readLocal(ctx, local)
	backoff := retry.NewBackoff(100*time.Millisecond, 20*time.Second)
	lostAt := time.Now()
	for {
		established, err := s.serveSocket(ctx, socket, local)
		closed, ok := errors.AsType[*tunnel.CloseError](err)
		if !ok {
			return err
		}
		if s.id == "" || !resumable(closed) || ctx.Err() != nil {
			return explainClose(closed)
		}
		if established {
			lostAt = time.Now()
			backoff.Reset()
		}
		socket, err = s.reconnect(ctx, closed, backoff, lostAt.Add(resumeTimeout))
		if err != nil {
			return err
		}
	}
}

// reconnect opens a socket to replace one that has closed. It retries until the deadline, unless access is denied.
func (s *session) reconnect(
	ctx context.Context, closed *tunnel.CloseError, backoff retry.Backoff, deadline time.Time,
) (*tunnel.Socket, error) {
	var lastErr error = closed
	for backoff.Wait(ctx) && !time.Now().After(deadline) {
		socket, err := s.redial(ctx, closed.Code == codeReauthenticate)
		if err == nil || errors.Is(err, providers.ErrDenied) {
			return socket, err
		}
		lastErr = err
	}
	return nil, fmt.Errorf("the tunnel could not be resumed: %w", lastErr)
}

func (s *session) redial(ctx context.Context, freshToken bool) (*tunnel.Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnel.RedialTimeout)
	defer cancel()
	received := s.ackAllReceived()
	query := url.Values{"sid": {s.id}, "ack": {strconv.FormatUint(received, 10)}}
	return s.options.dial(ctx, "reconnect", query, freshToken)
}
