// Package hostkey decides whether to trust the key that a host presents.
//
// It uses three sources: roster's own pinned host keys ([Pins]), the user's [KnownHosts], and the keys that a cloud has
// published. [Trust] describes their precedence. A [Verifier] applies it to one connection.
package hostkey

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/crypto/ssh"
)

// A Policy says what to do with a host whose key is not in any of the three sources.
type Policy string

// The policies. The zero value is AcceptNew.
const (
	AcceptNew Policy = "accept-new" // pin its key, unless the key evidently belongs to another machine
	Strict    Policy = "strict"     // refuse it
	Off       Policy = "off"        // accept any key that is not revoked, even a changed one
)

// Trust says how a target's host key is checked.
//
// For an instance, a revocation in KnownHosts decides first, then the pin, then
// a key or authority in KnownHosts. Another key listed there for its address is
// ignored, because clouds recycle addresses. For any other machine,
// KnownHosts decides as it does in OpenSSH, and then the pin.
type Trust struct {
	Policy Policy
	// InstanceID is the name under which an instance's key is pinned. Other machines are pinned by address and port.
	InstanceID string
	// FormerID, if set, is the name under which earlier releases pinned the instance's key. It is read if InstanceID
	// has no pin.
	FormerID string
	// Alias is OpenSSH's HostKeyAlias.
	Alias      string
	KnownHosts *KnownHosts
	// Published, if set, returns the keys that the cloud publishes for a host that has no pin. The host must present
	// one of them, unless KnownHosts trusts its key. Under AcceptNew, an error or an empty result does not refuse the
	// host.
	Published func(context.Context) ([]ssh.PublicKey, error)
	// CheckAddress, if set, is called before dialing a host that has no pin. Without a pin, the key cannot distinguish
	// the host from another machine that has taken over its address.
	CheckAddress func(context.Context) error
	// CheckShared, if set, is called if a host with no pin presents a key that is pinned under other names.
	// Instances that were made from one image may share a key, so only the caller can tell whether that is an error.
	CheckShared func(ctx context.Context, names []string) error
}

// The reasons to refuse a key. Test for them with errors.Is.
var (
	ErrChanged = errors.New("the host key has changed")
	ErrUnknown = errors.New("the host key is not known")
	ErrForeign = errors.New("the host key may be another machine's")
	// ErrOtherType is not a refusal. The caller must dial again, and the host will then be asked for another type of
	// key.
	ErrOtherType = errors.New("the host showed a type of key")
)

// A Host is a machine whose key is to be checked.
type Host struct {
	Address string
	Port    int
	Trust   Trust
}

// PinName returns the name under which the host's key is pinned.
func (h Host) PinName() string {
	return cmp.Or(h.Trust.InstanceID, h.Trust.Alias, knownName(h.Address, h.Port))
}
