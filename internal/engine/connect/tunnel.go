package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// useTunnel gives a target its host's tunnel.
func (p *planner) useTunnel(e *endpoint, h *roster.Host, provider providers.Provider) error {
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return fmt.Errorf("%s has no tunnels", h.Source)
	}
	tunnel, err := tunneler.Tunnel(h.Route.Tunnel, *h.Instance, cmp.Or(h.Port, 22))
	if err != nil {
		e.Proxy = &login.Proxy{Dial: func(context.Context) (net.Conn, error) { return nil, err }}
		return nil //nolint:nilerr // the dial reports it, and the other hosts run
	}
	switch client := ClientFor(h, tunnel, p.installed); {
	case client == roster.TunnelBuiltin && tunnel.Dial != nil:
		e.Proxy = p.builtInProxy(tunnel)
	case client == roster.TunnelVendor && tunnel.Program != nil:
		e.Proxy = p.vendorProxy(tunnel, h.Route.Tunnel)
		if tunnel.Dial != nil {
			p.vendorTunnels++
		}
	default:
		return fmt.Errorf("%s has no %s client", h.Source, client)
	}
	e.Proxy.Transient = func(err error) bool { return errors.Is(err, providers.ErrTransient) }
	e.Pacer = p.pacerFor(h, tunnel.StartsPerSecond)
	if tunnel.Limit > 0 {
		if p.tunnels[tunnel.Queue] == nil {
			p.tunnels[tunnel.Queue] = make(chan struct{}, tunnel.Limit)
		}
		e.Proxy.Slots = p.tunnels[tunnel.Queue]
	}
	return nil
}

// ClientFor returns the client that opens a host's tunnel. If no setting says, the vendor's
// programs are preferred, because only they have met the real services.
func ClientFor(h *roster.Host, tunnel providers.Tunnel, installed func(program string) bool) string {
	isMissing := func(program string) bool { return !installed(program) }
	switch {
	case h.TunnelClient != "":
		return h.TunnelClient
	case tunnel.Dial != nil && (tunnel.Program == nil || slices.ContainsFunc(tunnel.Needs, isMissing)):
		return roster.TunnelBuiltin
	}
	return roster.TunnelVendor
}

func (c *Connector) builtInProxy(tunnel providers.Tunnel) *login.Proxy {
	return &login.Proxy{Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := tunnel.Dial(ctx)
		return watched{conn, c.warnLeftOpen}, err
	}}
}

func (p *planner) installed(program string) bool {
	if _, known := p.programs[program]; !known {
		_, err := exec.LookPath(program)
		p.programs[program] = err == nil
	}
	return p.programs[program]
}

// vendorProxy starts the vendor's program, with no shell, for each connection.
func (c *Connector) vendorProxy(tunnel providers.Tunnel, kind string) *login.Proxy {
	proxy := &login.Proxy{Command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
		program, err := tunnel.Program(ctx)
		if err != nil {
			return nil, err
		}
		cmd := exec.Command(program.Args[0], program.Args[1:]...)
		cmd.Env = program.Env
		if cmd.Err != nil {
			return nil, fmt.Errorf("tunnel %s needs the program %s, which is not on PATH; %s, or set tunnel_client: builtin", kind, program.Args[0], program.Install)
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
		proxy.Ended = func(printed string) { c.warnLeftOpen(tunnel.End(printed)) }
	}
	return proxy
}

func (c *Connector) warnLeftOpen(err error) {
	if err != nil {
		c.Log.Warn(err.Error())
	}
}

// A watched connection reports the error of its Close, which no caller has a use for.
type watched struct {
	net.Conn
	report func(error)
}

func (w watched) Close() error {
	w.report(w.Conn.Close())
	return nil
}
