// Package iap speaks the TCP forwarding protocol of Google's Identity-Aware Proxy.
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
	// Token returns an OAuth access token. With fresh set, the relay has asked for a new one.
	Token func(ctx context.Context, fresh bool) (string, error)
}

// resumeFor is how long gcloud tries to resume a tunnel.
const resumeFor = 15 * time.Minute

// Dial opens a tunnel, and returns once IAP has reached the port.
// A socket that is lost later is replaced, and no byte is lost with it.
func Dial(ctx context.Context, o Options) (net.Conn, error) {
	socket, err := o.dial(ctx, "connect", url.Values{
		"project": {o.Project}, "instance": {o.Instance}, "interface": {"nic0"}, "port": {strconv.Itoa(o.Port)},
	}, false)
	if err != nil {
		return nil, err
	}
	s := &session{Options: o, ready: make(chan struct{}), work: tunnel.NewSignal(), room: tunnel.NewSignal()}
	return tunnel.Start(func(ctx context.Context, local io.ReadWriter) error { return s.run(ctx, socket, local) }, nil).Await(ctx, s.ready)
}

func (o Options) dial(ctx context.Context, action string, query url.Values, fresh bool) (*tunnel.Socket, error) {
	token, err := o.Token(ctx, fresh)
	if err != nil {
		return nil, err
	}
	query.Set("zone", o.Zone)
	query.Set("newWebsocket", "True")
	header := http.Header{"Origin": {"bot:iap-tunneler"}, "Authorization": {"Bearer " + token}, "User-Agent": {"roster"}}
	socket, err := tunnel.Dial(ctx, o.Client, o.Relay+"/v4/"+action+"?"+query.Encode(), header, "relay.tunnel.cloudproxy.app")
	if refusal, ok := errors.AsType[*tunnel.Refusal](err); ok {
		e := refusal.Explain(deniedHint)
		if e.Kind == nil { // gcloud takes any 40x for a likely lack of permission
			e.Kind = providers.ErrDenied
			e.Hint = deniedHint
		}
		return nil, e
	}
	return socket, err
}

// run carries the session over one socket after another.
func (s *session) run(ctx context.Context, socket *tunnel.Socket, local io.ReadWriter) error {
	go s.take(ctx, local)
	delays := retry.NewBackoff(100*time.Millisecond, 20*time.Second)
	for lost := time.Now(); ; {
		joined, err := s.carry(ctx, socket, local)
		closed, ok := errors.AsType[*tunnel.Closed](err)
		switch {
		case !ok:
			return err
		case joined:
			lost = time.Now()
			delays.Reset()
		}
		if s.id == "" || !resumable(closed) || ctx.Err() != nil {
			return ending(closed)
		}
		for socket = nil; socket == nil; {
			if !delays.Wait(ctx) || time.Since(lost) > resumeFor {
				return fmt.Errorf("the tunnel could not be resumed: %w", err)
			}
			socket, err = s.redial(ctx, closed.Code == codeReauthenticate)
			if errors.Is(err, providers.ErrDenied) {
				return err
			}
		}
	}
}

func (s *session) redial(ctx context.Context, fresh bool) (*tunnel.Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnel.RedialTimeout)
	defer cancel()
	return s.dial(ctx, "reconnect", url.Values{"sid": {s.id}, "ack": {strconv.FormatUint(s.confirmAll(), 10)}}, fresh)
}
