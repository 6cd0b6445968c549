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
	// Open prepares the accounts of one provider. It may prompt the user, but it makes no API call: the
	// accounts do that later. Open may be called concurrently.
	Open func(ctx context.Context, c Config) ([]Account, error)
	// Check, if set, validates a config without using the network, a prompt or credentials.
	// It returns the same [ErrConfig] that Open would return.
	Check func(c Config) error
	// Ambient reports, without using the network, whether the environment
	// holds credentials for this cloud.
	Ambient func() bool
	// Setup tells a new user how to put credentials in the environment, such as "set AWS_PROFILE".
	Setup string
	// Suggest, if set, returns a starter provider config for the credentials in the environment.
	// It does not use the network, and its result contains no secret.
	Suggest func(ctx context.Context) []Suggestion
	// Tunnels are the kinds of tunnel that the driver's providers offer through [Tunneler].
	Tunnels []TunnelKind
	// IDs describes what the cloud's instance ids look like.
	IDs IDShape
	// Filters, if set, reports whether the cloud's API can filter a listing by a fact. See [Query].
	Filters func(fact string) bool
	// IsInventory is set if the source is another tool's inventory, and not a cloud. Its List then ignores the query and
	// returns every host, each with its Connection and Groups.
	IsInventory bool
	// Buckets, if set, is the cloud's object storage.
	Buckets *BucketKind
}

// A Suggestion is one line of a starter config: a key of the driver, or a host setting.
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
	Bool bool // is "true" or "false", however the config spells it
	// SaltDefault is the value that salt-cloud assumes when its files leave the key out.
	SaltDefault string
}

// A Config holds one provider's values for its driver's keys.
type Config struct {
	// Name is the provider's name, and Dir is the folder of the config file that defines it.
	Name, Dir string
	Values    map[string][]string
	// Locations are the regions or zones that the provider's profiles name.
	// The driver must list them in addition to the provider's own.
	Locations []string
	// Prompt asks the user for a secret. It is nil if there is no terminal to ask on.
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
	// ID is the value of Instance.Account for the account's instances. It is "" if finding out would take an API call.
	ID string
}
