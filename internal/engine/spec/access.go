package spec

import (
	"cmp"
	"slices"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/roster"
)

// Access holds the flags that override how the config finds a run's hosts and logs in to them.
// A zero field overrides nothing.
type Access struct {
	Providers    []string `json:"providers,omitempty"`
	Maps         []string `json:"maps,omitempty"`
	AllowPartial bool     `json:"allow_partial,omitempty"`

	User       string `json:"user,omitempty"`
	PrivateKey string `json:"private_key,omitempty"`
	Port       uint16 `json:"port,omitempty"`
	// AskPassword is set if the user types the SSH password.
	AskPassword bool     `json:"ask_password,omitempty"`
	Raw         bool     `json:"raw,omitempty"`
	KeepAlive   Duration `json:"keepalive,omitempty"`

	Options options.Given `json:"options,omitzero"`
}

// Absolute returns a copy of a with absolute paths, so that the run can be resumed from any folder.
func (a Access) Absolute() Access {
	a.Maps = slices.Clone(a.Maps)
	for i, path := range a.Maps {
		a.Maps[i] = paths.Abs(path)
	}
	if a.PrivateKey != roster.AgentOnly {
		a.PrivateKey = paths.Abs(a.PrivateKey)
	}
	return a
}

// WithDefaults returns a copy of a in which each zero field is taken from base.
func (a Access) WithDefaults(base Access) Access {
	if a.Providers == nil {
		a.Providers = base.Providers
	}
	if a.Maps == nil {
		a.Maps = base.Maps
	}
	a.AllowPartial = a.AllowPartial || base.AllowPartial
	a.User = cmp.Or(a.User, base.User)
	a.PrivateKey = cmp.Or(a.PrivateKey, base.PrivateKey)
	a.Port = cmp.Or(a.Port, base.Port)
	a.AskPassword = a.AskPassword || base.AskPassword
	a.Raw = a.Raw || base.Raw
	a.KeepAlive = cmp.Or(a.KeepAlive, base.KeepAlive)
	a.Options = a.Options.Over(base.Options)
	return a
}

// On returns the host with the login settings of a, for a run that was not given them when its fleet was opened.
func (a Access) On(h *roster.Host) *roster.Host {
	if a.User == "" && a.Port == 0 && a.PrivateKey == "" && !a.Raw && a.Options.ConnectTimeout == "" {
		return h
	}
	copied := new(*h)
	if a.User != "" {
		copied = h.WithUser(a.User)
	}
	values, _ := a.Options.Values() // checked when they were read
	copied.Port = cmp.Or(int(a.Port), h.Port)
	copied.PrivateKey = cmp.Or(a.PrivateKey, h.PrivateKey)
	copied.Raw = a.Raw || h.Raw
	copied.ConnectTimeout = cmp.Or(values.ConnectTimeout, h.ConnectTimeout)
	return copied
}
