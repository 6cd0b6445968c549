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
	"github.com/cloudroster/roster/sshrun"
)

// useTunnel gives a target its host's tunnel.
func (p *planner) useTunnel(e *endpoint, h *roster.Host, provider providers.Provider) error {
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return fmt.Errorf("%s has no tunnels", h.Source)
	}
	kind, in, port := h.Route.Tunnel, *h.Instance, cmp.Or(h.Port, 22)
	var traits providers.TunnelTraits
	dialer, builtIn := provider.(providers.TunnelDialer)
	if builtIn {
		traits = dialer.TunnelTraits(kind, in)
	}
	switch {
	case !builtIn && h.TunnelClient == roster.TunnelBuiltin:
		return fmt.Errorf("%s has no built-in client", h.Source)
	case builtIn && ClientFor(h, traits, p.installed) == roster.TunnelBuiltin:
		warn := p.warnLeftOpen
		e.Proxy = &sshrun.Proxy{Dial: func(ctx context.Context) (net.Conn, error) {
			conn, err := dialer.DialTunnel(ctx, kind, in, port)
			return watched{conn, warn}, err
		}}
	default:
		e.Proxy = p.vendorProxy(func(ctx context.Context) (providers.Program, error) { return tunneler.Tunnel(ctx, kind, in, port) }, kind, traits)
		if builtIn {
			p.vendorTunnels++
		}
	}
	e.Proxy.Transient = func(err error) bool { return errors.Is(err, providers.ErrTransient) }
	e.Pacer = p.pacerFor(h, traits.StartsPerSecond)
	if queue, limit := tunneler.TunnelLimit(kind, in); limit > 0 {
		if p.tunnels[queue] == nil {
			p.tunnels[queue] = make(chan struct{}, limit)
		}
		e.Proxy.Slots = p.tunnels[queue]
	}
	return nil
}

// ClientFor returns the client that opens a host's tunnel. If no setting says, the vendor's
// programs are preferred, because only they have met the real services.
func ClientFor(h *roster.Host, traits providers.TunnelTraits, installed func(program string) bool) string {
	if h.TunnelClient == "" && slices.ContainsFunc(traits.Programs, func(program string) bool { return !installed(program) }) {
		return roster.TunnelBuiltin
	}
	return cmp.Or(h.TunnelClient, roster.TunnelVendor)
}

func (p *planner) installed(program string) bool {
	if _, known := p.programs[program]; !known {
		_, err := exec.LookPath(program)
		p.programs[program] = err == nil
	}
	return p.programs[program]
}

// vendorProxy starts the vendor's program, with no shell, for each connection.
func (c *Connector) vendorProxy(describe func(context.Context) (providers.Program, error), kind string, traits providers.TunnelTraits) *sshrun.Proxy {
	proxy := &sshrun.Proxy{Command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
		program, err := describe(ctx)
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
	if traits.Explain != nil {
		proxy.Explain = func(err error) error {
			explained := cmp.Or(traits.Explain(err.Error()), new(providers.Error))
			explained.Message = err.Error()
			return explained
		}
	}
	if traits.End != nil {
		proxy.Chatty = true // it prints its session's id on stdout, before SSH's greeting
		proxy.Ended = func(printed string) { c.warnLeftOpen(traits.End(printed)) }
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
