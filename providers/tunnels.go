package providers

import (
	"context"
	"net"
)

// A Tunneler reaches instances through a service of its cloud, such as Session Manager.
type Tunneler interface {
	// Tunnel describes one kind of tunnel to a port of an instance. It makes no API call.
	Tunnel(kind string, in Instance, port int) (Tunnel, error)
}

// A Tunnel can be opened by the driver's built-in client, by the vendor's program, or by both.
// Every field but one of Dial and Program is optional.
type Tunnel struct {
	// Dial is the built-in client. It does not retry an [ErrThrottled] or an [ErrTransient].
	// Closing the connection ends any session that it has with the cloud.
	Dial func(ctx context.Context) (net.Conn, error)

	// Program returns the vendor's program, whose stdin and stdout lead to the port.
	Program func(ctx context.Context) (Program, error)
	// Needs names the executables that the program needs on PATH.
	Needs []string
	// Explain returns the Hint and Kind for a program that has failed, from what it printed.
	Explain func(printed string) *Error
	// End ends the cloud's session after the program has exited. It finds the session in what the program printed.
	End func(printed string) error

	// Limit is how many of the tunnels that have this Queue may be open at once. Zero is any number.
	Queue string
	Limit int
	// StartsPerSecond is the quota for new tunnels in one account and region. Zero is no known quota.
	StartsPerSecond float64

	// Permission names the cloud permission that the tunnel needs.
	Permission string
	// Check uses read-only calls to test whether the tunnel could be opened.
	// It returns what it found, or "" if it could not tell.
	Check func(ctx context.Context) (string, error)
}

// A Program is a command to start without a shell.
type Program struct {
	Args []string
	// Env is the whole environment. It may hold credentials.
	Env []string
	// Install says how to get the program if it is missing.
	Install string
}
