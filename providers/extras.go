package providers

import "context"

// A Directory stands for accounts that only an API call can tell, such as those of an organization.
// It is then its provider's only account, with no Name, and callers list its accounts in place of itself.
type Directory interface {
	// Accounts returns an error rather than part of an answer.
	Accounts(ctx context.Context) ([]Account, error)
	// Account returns the one that has a name, with no API call. It does not check that there is one.
	Account(name string) (Account, error)
}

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

// An Identifier can say whose credentials it uses.
type Identifier interface {
	// Identity returns words for the user, such as an ARN. It shows that the cloud accepts the credentials.
	Identity(ctx context.Context) (string, error)
}
