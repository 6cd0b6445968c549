package providers

import (
	"context"
	"net"
)

// A Tunneler reaches instances through a program of the cloud's vendor.
type Tunneler interface {
	// Tunnel describes a program whose stdin and stdout join the given port.
	Tunnel(ctx context.Context, kind string, in Instance, port int) (Program, error)
	// TunnelLimit returns how many tunnels may be open at once among those
	// that share the returned queue name. Zero means any number.
	TunnelLimit(kind string, in Instance) (queue string, limit int)
}

// A Program is a command to start without a shell.
type Program struct {
	Args []string
	// Env is the whole environment. It may hold credentials.
	Env []string
	// Install says how to get the program if it is missing.
	Install string
}

// A TunnelDialer is a [Tunneler] that can also speak its tunnels itself, with no program.
type TunnelDialer interface {
	Tunneler
	// DialTunnel returns a connection to the given port. It does not retry an [ErrThrottled] or an [ErrTransient].
	// Closing the connection ends any session that it has with the cloud.
	DialTunnel(ctx context.Context, kind string, in Instance, port int) (net.Conn, error)
	TunnelTraits(kind string, in Instance) TunnelTraits
}

// TunnelTraits describe one kind of tunnel to one instance. Each function may be nil.
type TunnelTraits struct {
	// Programs are those that the vendor's client needs on PATH.
	Programs []string
	// StartsPerSecond is the quota for new tunnels in one account and region. Zero is none that is known.
	StartsPerSecond float64
	// Explain returns the Hint and Kind for a program that has failed, from what it printed.
	Explain func(printed string) *Error
	// End ends the session of a program that has ended, from what it printed.
	End func(printed string) error
	// Permission names the cloud permission that the tunnel needs. Check uses read-only calls to test whether
	// the tunnel could be opened. It returns what it found, or "" if it could not tell.
	Permission string
	Check      func(ctx context.Context) (string, error)
}
