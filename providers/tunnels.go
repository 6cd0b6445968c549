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

// A Tunnel describes how to reach a port with the driver's built-in client, with the vendor's program, or with either.
// At least one of Dial and Program must be set. All other fields are optional.
type Tunnel struct {
	// Dial opens the tunnel with the built-in client. It leaves retrying [ErrThrottled] and [ErrTransient] to
	// the caller. Closing the connection also ends the cloud's session, if there is one.
	Dial func(ctx context.Context) (net.Conn, error)

	// Program returns the vendor's program, which connects its stdin and stdout to the port.
	Program func(ctx context.Context) (Program, error)
	// ProgramCannotRenew is set if the program gets credentials that expire, so that the built-in client is better.
	ProgramCannotRenew bool
	// Needs names the executables that the program needs on PATH.
	Needs []string
	// Explain derives a Hint and a Kind from the output of a program that has failed.
	Explain func(output string) *Error
	// End ends the cloud's session after the program has exited. It finds the session's id in the program's output.
	End func(output string) error

	// Queue names the group of tunnels that share Limit, such as the tunnels through one VPC's endpoint.
	Queue string
	// Limit is how many tunnels with the same Queue may be open at once. Zero means no limit.
	Limit int
	// StartsPerSecond is the quota for new tunnels in one account and region. Zero means that no quota is known.
	StartsPerSecond float64

	// Permission names the cloud permission that the tunnel needs.
	Permission string
	// Check uses read-only calls to test whether the tunnel could be opened.
	// It returns a description of what it found, or "" if the test was inconclusive.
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
