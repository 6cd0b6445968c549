package providers

import "context"

// A Directory is a set of accounts that must be discovered through an API, such as the accounts of an organization.
// [Driver.Open] returns it as the provider's only account, with an empty Name. Callers list each of the
// directory's accounts instead of the directory itself.
type Directory interface {
	// Accounts returns every account in the directory. It returns an error rather than an incomplete list.
	Accounts(ctx context.Context) ([]Account, error)
	// Account returns the account with the given name. It makes no API call, so it does not check that the
	// account exists.
	Account(name string) (Account, error)
}

// A Regional provider is listed once for each of its regions.
type Regional interface {
	Regions(ctx context.Context) ([]string, error)
}

// A UserFinder finds the user to log in as when the config names none.
type UserFinder interface {
	// Users returns logins by instance ID. All the instances must be in one region.
	// An instance whose user cannot be determined is left out of the result.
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
	// The instance itself wrote the strings, so callers must parse and validate them before use.
	HostKeys(ctx context.Context, in Instance) ([]string, error)
}

// A KeyPusher authorises a public key on an instance for a short time.
type KeyPusher interface {
	PushKey(ctx context.Context, in Instance, user, authorizedKey string) error
}

// An Identifier reports whose credentials a provider uses.
type Identifier interface {
	// Identity describes the caller to the user, for example with an ARN.
	// A nil error also shows that the cloud accepts the credentials.
	Identity(ctx context.Context) (string, error)
}
