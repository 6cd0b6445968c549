package providers

import (
	"context"
	"strings"
)

// A Driver adapts one cloud to roster's config.
type Driver struct {
	// Name is the value of a provider's "driver" key.
	Name string
	// Keys are the config keys that the driver reads.
	Keys []Key
	// Open prepares the accounts of one provider. It may prompt, and
	// leaves API calls to the accounts. Calls may be concurrent.
	Open func(ctx context.Context, c Config) ([]Account, error)
	// Check, if set, returns the [ErrConfig] that Open would, as far as it can tell
	// with no network, prompt or credentials.
	Check func(c Config) error
	// Ambient reports, without using the network, whether the environment
	// holds credentials for this cloud.
	Ambient func() bool
	// Setup says how to put such credentials there, as a step for a new user.
	Setup string
	// Suggest, if set, returns the keys of a first provider for those credentials.
	// It uses no network, and gives no secret.
	Suggest func(ctx context.Context) []Suggestion
	// Tunnels are the kinds of tunnel that its providers offer as a [Tunneler].
	Tunnels []TunnelKind
	// IDs describes the ids of its instances.
	IDs IDShape
	// Filters, if set, reports whether the cloud can narrow a listing by a fact. See [Query].
	Filters func(fact string) bool
}

// A Suggestion is one line of a first config: a key of the driver, or a host setting.
type Suggestion struct {
	Key, Value, Comment string
	// Example is set if the line is to be written as a comment, for the user to fill in.
	Example bool
}

// A TunnelKind is a value of the "tunnel" setting.
type TunnelKind struct {
	Name string
	// ByName is set if the tunnel finds an instance by its Name, and not by its ID.
	ByName bool
}

// A Key describes one config key of a driver.
type Key struct {
	Name string
	List bool // takes one value or several
	Path bool // is a local file, made absolute before the driver sees it
	// SaltDefault is the value that salt-cloud assumes when its files leave the key out.
	SaltDefault string
}

// A Config holds one provider's values for its driver's keys.
type Config struct {
	Values map[string][]string
	// Locations are the regions or zones that the provider's profiles name.
	// The listing must cover them too.
	Locations []string
	// Prompt asks the user for a secret. It is nil where nobody can answer.
	Prompt func(question string) (string, error)
}

// Get returns the value of a single-valued key, or "".
func (c Config) Get(key string) string {
	if v := c.Values[key]; len(v) > 0 {
		return v[0]
	}
	return ""
}

// Endpoint returns the "endpoint" key as a URL with no trailing slash, or "".
func (c Config) Endpoint() string {
	url := strings.TrimRight(c.Get("endpoint"), "/")
	if url != "" && !strings.Contains(url, "://") {
		return "https://" + url
	}
	return url
}

// An Account is the unit that a cloud grants access to, such as an account or a project.
type Account struct {
	// Name identifies the account within its provider, in messages and in
	// stored records. It is known without an API call and holds no secret.
	Name     string
	Provider Provider
	// ID is the Account of its instances, or "" if only an API call could tell.
	ID string
}
