// Package providers is the contract between roster and a cloud.
//
// A [Driver] turns a provider's config into [Account] values. Each holds a
// [Provider], which lists instances and decides nothing: names, logins,
// deadlines and concurrency belong to the caller. What only some clouds can do
// is an optional interface on the Provider, such as [UserFinder] or [Tunneler].
package providers

import "context"

// A Provider lists the instances of one account. It is safe for concurrent use.
type Provider interface {
	// List returns every instance that the query may match, running or not, in
	// any order. It returns an error rather than part of an answer.
	List(ctx context.Context, q Query) ([]Instance, error)
}

// A Query narrows a listing.
type Query struct {
	// Region is one of the account's regions, or empty if it has none.
	Region string
	// Names are patterns on Instance.Name, made of letters, digits, '.', '_'
	// and the wildcard '*'. They only save work: a provider may return more.
	// With none, everything is listed.
	Names []string
	// Facts hold exact values by the name of a fact, such as "zone" or "tag.Role". The instances
	// that are wanted have one of the values of every fact. As with Names, a provider may return more.
	Facts map[string][]string
}

// An Instance holds what a cloud reports about one machine. Unknown fields are empty.
type Instance struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	State   string `json:"state,omitempty"` // in lower case; StateRunning is the only usable one
	Driver  string `json:"driver,omitempty"`
	Account string `json:"account,omitempty"`
	// AccountName is what a [Directory] calls the account.
	AccountName string `json:"account_name,omitempty"`
	Region      string `json:"region,omitempty"`
	Zone        string `json:"zone,omitempty"`

	Type     string `json:"type,omitempty"`
	Image    string `json:"image,omitempty"`
	Platform string `json:"platform,omitempty"`

	// Arch is x86_64 or arm64 for those two, and Lifecycle is spot or on-demand.
	Arch      string `json:"arch,omitempty"`
	Lifecycle string `json:"lifecycle,omitempty"`
	// Launched is in RFC 3339 and UTC, to the second.
	Launched     string `json:"launched,omitempty"`
	ScalingGroup string `json:"scaling_group,omitempty"`
	KeyName      string `json:"key_name,omitempty"`
	// Identity names what the instance acts as, such as an instance profile or a service account.
	Identity string `json:"identity,omitempty"`
	// SecurityGroups holds the id and the name of each. Both lists are sorted, since the clouds give them in any order.
	SecurityGroups []string `json:"security_groups,omitempty"`
	NetworkTags    []string `json:"network_tags,omitempty"`

	Network    string `json:"network,omitempty"`
	Subnet     string `json:"subnet,omitempty"`
	Hostname   string `json:"hostname,omitempty"`
	PrivateIP  string `json:"private_ip,omitempty"`
	PublicIP   string `json:"public_ip,omitempty"`
	IPv6       string `json:"ipv6,omitempty"`
	PrivateDNS string `json:"private_dns,omitempty"`
	PublicDNS  string `json:"public_dns,omitempty"`

	Tags map[string]string `json:"tags,omitempty"`
	// Profile is the profile that salt-cloud marked the instance with.
	Profile string `json:"profile,omitempty"`
	// ManagedLogin is the instance's own switch for logins that the cloud
	// manages, such as OS Login. Nil leaves it to the account.
	ManagedLogin *bool `json:"managed_login,omitempty"`
	// Login is empty in a listing. Callers fill it from a [UserFinder].
	Login Login `json:"login,omitzero"`
}

// StateRunning is the State of an instance that can be logged in to.
const StateRunning = "running"

// ProfileMark is the tag or metadata item that fills Instance.Profile.
const ProfileMark = "salt-cloud-profile"

// A Login is a user name that the cloud implies, with the evidence for it.
type Login struct {
	User  string `json:"user"`
	Basis string `json:"basis"`
}
