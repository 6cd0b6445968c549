package roster

import (
	"time"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/providers"
)

// A Host is a running instance or a configured machine, with all that is
// needed to log in. Zero values are unset.
type Host struct {
	// Name is unique in the inventory. BareName is the same but for twins,
	// whose Name has the instance id added.
	Name, BareName string
	Address        string
	Port           int

	PrivateKey              string
	Password, KeyPassphrase Secret
	ConnectTimeout          time.Duration
	InstanceConnect         bool
	SSHConfig               bool
	SSHOptions              []string

	Sudo, TTY *bool
	SudoUser  string
	// Become is the program that runs work as another user: "sudo" or "doas". "" is sudo.
	Become string
	// Raw is set if commands are sent exactly as typed, because the host has a forced command or no sh.
	Raw bool

	Route Route
	// TunnelClient is TunnelBuiltin or TunnelVendor. "" is the vendor's programs where they are installed.
	TunnelClient string
	// Jumps are the hosts that Route.Via selects, in the order to try them.
	Jumps []*Host

	Salt, Vars *tree.Node
	// AnsibleOmit lists what an Ansible inventory leaves out for this host.
	AnsibleOmit []string

	// Instance is nil for a machine outside the cloud.
	Instance *providers.Instance
	Source   Source
	// Listed is when the cloud was asked for the instance. It is zero for a host that did not come from a live listing.
	Listed           time.Time
	Profiles, Groups []string
	// Keyed are those of the Groups that a [KeyedGroup] made.
	Keyed []Membership

	// Problem says why the host cannot be reached, if that is known without trying.
	Problem string
	// Cause classifies the Problem of a running host.
	Cause Cause
	// Absent is set if the host is stopped, or is only a name that a target asked for. Its Problem says which.
	Absent bool
	// Warning describes a doubt about the host's settings.
	Warning string

	// alsoIn are groups that targets see and rosters do not list: those that test an
	// age, and the parents of keyed ones.
	alsoIn []string

	users        []string
	layers       []*Layer
	origin       Origin // of a machine's address
	routeSetting *Setting[Route]
	routing      routeState
	ids          *idIndex
	hasShapedID  bool // its id has the shape that its driver declares
	impostor     bool // its bare name is another instance's id, or ends in one
}

// A Cause is a kind of [Host.Problem].
type Cause int

const (
	// NoAddress means that the instance has no address of a kind that ssh_interface allows.
	NoAddress Cause = iota + 1
	// NoJumpHost means that none of the jump hosts that "via" selects can be used now.
	NoJumpHost
	// AmbiguousProfile means that several profiles fit, and that the choice decides the host's route or vars.
	AmbiguousProfile
)

// Users returns the user names to try, in order: those configured, else the
// one in Instance.Login, else none.
func (h *Host) Users() []string {
	if len(h.users) == 0 && h.Instance != nil && h.Instance.Login.User != "" {
		return []string{h.Instance.Login.User}
	}
	return h.users
}

// User returns the first of Users, or "".
func (h *Host) User() string {
	if users := h.Users(); len(users) > 0 {
		return users[0]
	}
	return ""
}

// WithUser returns a copy of h that is logged in to as user alone. Its jump hosts keep their own users.
func (h *Host) WithUser(user string) *Host {
	other := *h
	other.users = []string{user}
	return &other
}

// Key names the host whether or not it has a twin: NAME-INSTANCEID, or a machine's name.
// It changes when the host is renamed, so remember a host by its [Host.Identity].
func (h *Host) Key() string {
	if h.Instance == nil {
		return h.Name
	}
	return h.BareName + "-" + h.Instance.ID
}

// SharedName is the name under which the host shares files and jobs with its
// twins. It is BareName, unless that is another instance's id or NAME-INSTANCEID.
func (h *Host) SharedName() string {
	switch {
	case h.Instance == nil:
		return h.Name
	case h.impostor:
		return h.Key()
	}
	return h.BareName
}

// Names returns the Name of each host.
func Names(hosts []*Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}
