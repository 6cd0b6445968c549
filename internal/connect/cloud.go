package connect

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"os/exec"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// useCloud gives an instance's target whatever its provider can do for it.
func (c *Connector) useCloud(e *endpoint, h *roster.Host) error {
	in := h.Instance
	e.Trust.InstanceID = in.ID
	account, unknown := c.Account(h.Source) // a host from a roster file has none
	provider := account.Provider
	if publisher, ok := provider.(providers.HostKeyPublisher); ok {
		e.Trust.Published = func(ctx context.Context) ([]ssh.PublicKey, error) { return PublishedKeys(ctx, publisher, in) }
	}
	if adviser, ok := provider.(providers.LoginAdviser); ok {
		e.Advice = func(ctx context.Context) string { return adviser.LoginAdvice(ctx, *in) }
	}
	if pusher, ok := provider.(providers.KeyPusher); ok && h.InstanceConnect {
		key, err := c.pushedKey()
		if err != nil {
			return err
		}
		e.Credentials.Keys = []sshrun.Key{*key}
		e.BeforeLogin = func(ctx context.Context, user string) error {
			if err := pusher.PushKey(ctx, *in, user, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))); err != nil {
				return fmt.Errorf("pushing a key: %w", err)
			}
			return nil
		}
	}
	if kind := h.Route.Tunnel; kind != "" {
		if unknown != nil {
			return fmt.Errorf("tunnel %s: %w", kind, unknown)
		}
		tunneler, ok := provider.(providers.Tunneler)
		if !ok {
			return fmt.Errorf("tunnel %s: %s has no tunnels", kind, h.Source)
		}
		e.Proxy = tunnelProxy(tunneler, kind, in, cmp.Or(h.Port, 22))
		if queue, limit := tunneler.TunnelLimit(kind, *in); limit > 0 {
			if c.tunnels[queue] == nil {
				c.tunnels[queue] = make(chan struct{}, limit)
			}
			e.Proxy.Slots = c.tunnels[queue]
		}
	}
	return nil
}

// pushedKey returns the key to push to instances. It exists only in memory.
func (c *Connector) pushedKey() (*sshrun.Key, error) {
	if c.pushed == nil {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.NewSignerFromKey(private)
		if err != nil {
			return nil, err
		}
		c.pushed = &sshrun.Key{Signer: signer, Label: "the key pushed for instance_connect"}
	}
	return c.pushed, nil
}

// PublishedKeys returns the valid host keys among those that an instance published.
func PublishedKeys(ctx context.Context, p providers.HostKeyPublisher, in *providers.Instance) ([]ssh.PublicKey, error) {
	lines, err := p.HostKeys(ctx, *in)
	var keys []ssh.PublicKey
	for _, line := range lines {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && strings.HasPrefix(line, key.Type()+" ") {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// tunnelProxy starts the vendor's program, with no shell, for each connection.
func tunnelProxy(t providers.Tunneler, kind string, in *providers.Instance, port int) *sshrun.Proxy {
	return &sshrun.Proxy{Command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
		program, err := t.Tunnel(ctx, kind, *in, port)
		if err != nil {
			return nil, err
		}
		cmd := exec.Command(program.Args[0], program.Args[1:]...)
		cmd.Env = program.Env
		if cmd.Err != nil {
			return nil, fmt.Errorf("tunnel %s needs the program %s, which is not on PATH; %s", kind, program.Args[0], program.Install)
		}
		return cmd, nil
	}}
}
