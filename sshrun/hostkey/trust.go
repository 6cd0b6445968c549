// Package hostkey decides whether to trust the key that a host shows.
//
// It weighs three things: roster's own [Pins], the user's [KnownHosts], and the keys that a cloud has published.
// [Trust] gives their order. A [Verifier] applies it to one connection.
package hostkey

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/crypto/ssh"
)

// A Policy says what to do with a host whose key nothing vouches for.
type Policy string

// The policies. The zero value is AcceptNew.
const (
	AcceptNew Policy = "accept-new" // pin its key, unless that is evidently another machine's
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
	// InstanceID is what an instance's key is pinned to. Other machines are pinned by address and port.
	InstanceID string
	// FormerID, if set, is what earlier releases pinned the instance's key to. It is read if InstanceID has no pin.
	FormerID string
	// Alias is OpenSSH's HostKeyAlias.
	Alias      string
	KnownHosts *KnownHosts
	// Published, if set, is asked for the keys of a host with no pin. Unless KnownHosts vouches for the
	// key that the host shows, it must be one of those. Under AcceptNew, an error or no key refuses nothing.
	Published func(context.Context) ([]ssh.PublicKey, error)
	// CheckAddress, if set, is called before a host is dialled with no pin to tell it
	// from another machine at its address.
	CheckAddress func(context.Context) error
	// CheckShared, if set, is called if a host with no pin shows a key that is pinned under other names.
	// Instances that were made from one image may share a key, so only the caller can tell whether that is an error.
	CheckShared func(ctx context.Context, names []string) error
}

// The reasons to refuse a key. Test for them with errors.Is.
var (
	ErrChanged = errors.New("the host key has changed")
	ErrUnknown = errors.New("the host key is not known")
	ErrForeign = errors.New("the host key may be another machine's")
	// ErrOtherType is no refusal. The host must be dialled again, and will then be asked for another type of key.
	ErrOtherType = errors.New("it showed a type of key")
)

// A Host is one whose key is to be checked.
type Host struct {
	Address string
	Port    int
	Trust   Trust
}

// PinName returns the name under which the host's key is pinned.
func (h Host) PinName() string {
	return cmp.Or(h.Trust.InstanceID, h.Trust.Alias, knownName(h.Address, h.Port))
}
