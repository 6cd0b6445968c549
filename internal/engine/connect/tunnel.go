package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// addTunnel makes the endpoint connect through the host's tunnel.
func (p *planner) addTunnel(e *endpoint, h *roster.Host, provider providers.Provider) error {
	c := p.connector
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return fmt.Errorf("%s has no tunnels", h.Source)
	}
	tunnel, err := tunneler.Tunnel(h.Route.Tunnel, *h.Instance, netname.Port(h.Port))
	if err != nil {
		e.target.Proxy = &login.Proxy{Dial: func(context.Context) (net.Conn, error) { return nil, err }}
		return nil //nolint:nilerr // dialing this host reports the error, so that the other hosts still run
	}
	switch client := ClientFor(h, tunnel, p.installed); {
	case client == roster.TunnelBuiltin && tunnel.Dial != nil:
		e.target.Proxy = c.builtInProxy(tunnel)
	case client == roster.TunnelVendor && tunnel.Program != nil:
		e.target.Proxy = c.vendorProxy(tunnel, h.Route.Tunnel)
		if tunnel.Dial != nil {
			p.vendorTunnels++
		}
	default:
		return fmt.Errorf("%s has no %s client", h.Source, client)
	}
	e.target.Proxy.Transient = func(err error) bool { return errors.Is(err, providers.ErrTransient) }
	e.target.Pacer = c.pacerFor(h, tunnel.StartsPerSecond)
	if tunnel.Limit > 0 {
		if c.tunnelSlots[tunnel.Queue] == nil {
			c.tunnelSlots[tunnel.Queue] = make(chan struct{}, tunnel.Limit)
		}
		e.target.Proxy.Slots = c.tunnelSlots[tunnel.Queue]
	}
	return nil
}

// ClientFor returns the client that opens a host's tunnel. Unless tunnel_client is set, the vendor's programs are
// preferred where they are installed, because the built-in clients have not been tested against the real services.
func ClientFor(h *roster.Host, tunnel providers.Tunnel, installed func(program string) bool) string {
	isMissing := func(program string) bool { return !installed(program) }
	switch {
	case h.TunnelClient != "":
		return h.TunnelClient
	case tunnel.Dial == nil:
		return roster.TunnelVendor
	case tunnel.Program == nil, tunnel.ProgramCannotRenew, slices.ContainsFunc(tunnel.Needs, isMissing):
		return roster.TunnelBuiltin
	}
	return roster.TunnelVendor
}

func (c *Connector) builtInProxy(tunnel providers.Tunnel) *login.Proxy {
	return &login.Proxy{Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := tunnel.Dial(ctx)
		return closeReportingConn{Conn: conn, report: c.warnSessionLeftOpen}, err
	}}
}

func (p *planner) installed(program string) bool {
	if _, known := p.onPath[program]; !known {
		_, err := exec.LookPath(program)
		p.onPath[program] = err == nil
	}
	return p.onPath[program]
}

// vendorProxy returns a proxy that starts the vendor's program, without a shell, for each connection.
func (c *Connector) vendorProxy(tunnel providers.Tunnel, kind string) *login.Proxy {
	proxy := &login.Proxy{Command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
		program, err := tunnel.Program(ctx)
		if err != nil {
			return nil, err
		}
		cmd := exec.Command(program.Args[0], program.Args[1:]...)
		cmd.Env = program.Env
		if cmd.Err != nil {
			return nil, fmt.Errorf("tunnel %s needs the program %s, which is not on PATH; "+
				"%s, or set tunnel_client: builtin", kind, program.Args[0], program.Install)
		}
		return cmd, nil
	}}
	if tunnel.Explain != nil {
		proxy.Explain = func(err error) error {
			explained := cmp.Or(tunnel.Explain(err.Error()), new(providers.Error))
			explained.Message = err.Error()
			return explained
		}
	}
	if tunnel.End != nil {
		proxy.PrintsPreamble = true // it prints its session's id on stdout, before SSH's greeting
		proxy.Ended = func(printed string) { c.warnSessionLeftOpen(tunnel.End(printed)) }
	}
	return proxy
}

// warnSessionLeftOpen logs the error, if any, from ending a tunnel's session with the cloud.
func (c *Connector) warnSessionLeftOpen(err error) {
	if err != nil {
		c.options.Log.Warn(err.Error())
	}
}

// A closeReportingConn passes the error of its Close to report, because callers of Close ignore that error.
type closeReportingConn struct {
	net.Conn
	report func(error)
}

func (c closeReportingConn) Close() error {
	c.report(c.Conn.Close())
	return nil
}
