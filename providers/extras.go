package providers

import "context"

// A Regional provider is listed once for each of its regions.
type Regional interface {
	Regions(ctx context.Context) ([]string, error)
}

// A UserFinder knows whom to log in as where no user is configured.
type UserFinder interface {
	// Users returns logins by instance ID for instances of one region, and
	// leaves out those that it cannot tell.
	Users(ctx context.Context, instances []Instance) (map[string]Login, error)
}

// A LoginAdviser can explain why an instance refused a login.
type LoginAdviser interface {
	// LoginAdvice returns a sentence for the user, or "".
	LoginAdvice(ctx context.Context, in Instance) string
}

// A HostKeyPublisher reads the SSH host keys that an instance has published.
type HostKeyPublisher interface {
	// HostKeys returns "TYPE BASE64" strings, or none if nothing is published.
	// The guest wrote them, so callers must parse them before use.
	HostKeys(ctx context.Context, in Instance) ([]string, error)
}

// A KeyPusher authorises a public key on an instance for a short time.
type KeyPusher interface {
	PushKey(ctx context.Context, in Instance, user, authorizedKey string) error
}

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
