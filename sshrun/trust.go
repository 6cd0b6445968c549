package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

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
	// Alias is OpenSSH's HostKeyAlias.
	Alias      string
	KnownHosts *KnownHosts
	// Published, if set, is asked for the keys of a host with no pin. Unless KnownHosts vouches for the
	// key that the host shows, it must be one of those. Under AcceptNew, an error or no key refuses nothing.
	Published func(context.Context) ([]ssh.PublicKey, error)
	// CheckAddress, if set, is called before a host is dialled with no pin to tell it from another machine at its address.
	CheckAddress func(context.Context) error
	// CheckShared, if set, is called if a host with no pin shows a key that is pinned under other names.
	// Instances that were made from one image may share a key, so only the caller can tell whether that is an error.
	CheckShared func(ctx context.Context, names []string) error
}

// PinName returns the name under which the target's host key is pinned.
func (t *Target) PinName() string {
	return cmp.Or(t.Trust.InstanceID, t.Trust.Alias, knownName(t.Address, t.port()))
}

// A verifier holds all that is known about one host's key before it connects.
type verifier struct {
	ctx    context.Context
	target *Target
	pins   *Pins

	pinned []ssh.PublicKey
	knownKeys
	lookup *lookup
	// published are the keys that the cloud had given when the handshake began.
	published []ssh.PublicKey
	accepted  ssh.PublicKey
}

func newVerifier(ctx context.Context, pins *Pins, t *Target, published *lookup) (v *verifier, err error) {
	v = &verifier{ctx: ctx, target: t, pins: pins, lookup: published}
	trust := t.Trust
	if trust.Policy == Off {
		return v, nil
	}
	if pins == nil {
		return nil, errors.New("the Dialer has no Pins")
	}
	v.pinned, err = pins.Keys(t.PinName())
	if err != nil || len(v.pinned) > 0 && trust.InstanceID != "" {
		return v, err
	}
	port := t.port()
	if trust.Alias != "" {
		port = 22
	}
	v.knownKeys = findKnownKeys(trust.KnownHosts, v.hostName(), port)
	switch {
	case trust.Published == nil:
	case trust.Policy == Strict:
		published.wait()
	case len(v.vouching)+len(v.authorities) == 0:
		published.start() // beside the dial, so that it adds no round trip
	}
	v.published = published.answered()
	return v, nil
}

func (v *verifier) hostName() string { return cmp.Or(v.target.Trust.Alias, v.target.Address) }

var (
	plainAlgorithms = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	certAlgorithms = []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
)

// algorithms asks first for the types of key that are known. A host with
// several keys would otherwise show another, which looks like a change.
func (v *verifier) algorithms() []string {
	var first []string
	if len(v.authorities) > 0 {
		first = slices.Clone(certAlgorithms)
	}
	types := keyTypes(slices.Concat(v.published, v.vouching, v.pinned))
	if v.partial && v.knownHostsMatters() {
		types = append(types, v.known.hashed.commonest) // the best guess at what a hashed line has for this host
	}
	for _, keyType := range types {
		if keyType == ssh.KeyAlgoRSA {
			first = append(first, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else if slices.Contains(plainAlgorithms, keyType) {
			first = append(first, keyType)
		}
	}
	var all []string
	for _, algorithm := range slices.Concat(first, plainAlgorithms) {
		if !slices.Contains(all, algorithm) {
			all = append(all, algorithm)
		}
	}
	return all
}

// check is the host key callback. x/crypto/ssh calls it at login and again at each later key exchange.
func (v *verifier) check(_ string, _ net.Addr, shown ssh.PublicKey) error {
	var err error
	switch {
	case v.accepted == nil && v.findsOtherType(shown):
		return unreachable(ReasonConnect, "%s: %w", v.target.hostPort(), dropped{errors.New("it showed a type of key that known_hosts does not have")})
	case v.accepted == nil && v.publishesOtherType(shown):
		return unreachable(ReasonConnect, "%s: %w", v.target.hostPort(), dropped{errors.New("it showed a type of key that the cloud does not publish")})
	case v.accepted == nil:
		err = v.decide(shown)
	case !sameKey(v.accepted, shown):
		err = ErrKeyChanged
	}
	if err != nil {
		return &Error{Unreachable, ReasonHostKey, err}
	}
	v.accepted = shown
	return nil
}

// knownHostsMatters reports whether a line of known_hosts could change the verdict.
// A new instance under AcceptNew is pinned whatever is listed for its address, unless its cloud objects.
func (v *verifier) knownHostsMatters() bool {
	return v.target.Trust.InstanceID == "" || v.target.Trust.Policy == Strict
}

// findsOtherType searches the hashed lines as far as the verdict needs. It reports whether that turned up
// keys of other types than the one shown. The host must then be dialled again, and will be asked for those.
func (v *verifier) findsOtherType(shown ssh.PublicKey) bool {
	key, asked := plainKey(shown), keyTypes(v.vouching)
	if !v.partial || !v.knownHostsMatters() {
		return false
	}
	if len(v.names) == 1 && v.certified(shown) || v.findKey(key) || v.target.Trust.InstanceID != "" && hasKey(v.published, key) {
		return false
	}
	v.complete()
	types := keyTypes(v.vouching)
	return !slices.Contains(types, key.Type()) && slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(asked, t) })
}

// publishesOtherType reports whether the cloud's answer came too late to ask for its types of key, and
// has none of the type shown. The host must then be dialled again, and will be asked for those.
func (v *verifier) publishesOtherType(shown ssh.PublicKey) bool {
	if v.target.Trust.Policy == Off || len(v.pinned) > 0 || len(v.published) > 0 || v.vouchedFor(shown) {
		return false
	}
	types := keyTypes(v.lookup.wait())
	return len(types) > 0 && !slices.Contains(types, plainKey(shown).Type())
}

// vouchedFor reports whether the lines of known_hosts that have been searched vouch for a key.
func (v *verifier) vouchedFor(shown ssh.PublicKey) bool {
	return hasKey(v.vouching, plainKey(shown)) || v.certified(shown)
}

// plainKey returns the key in a certificate, or else the key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func (v *verifier) decide(shown ssh.PublicKey) error {
	trust, key := v.target.Trust, plainKey(shown)
	instance := trust.InstanceID != ""
	if err := trust.KnownHosts.checkRevoked(shown); err != nil {
		return err
	}
	switch {
	case trust.Policy == Off, !instance && v.vouchedFor(shown):
		return nil
	case !instance && len(v.listed) > 0:
		return fmt.Errorf("the host key %s is not the one in known_hosts; if the change is expected, run ssh-keygen -R '%s'",
			ssh.FingerprintSHA256(key), v.target.PinName())
	case len(v.pinned) > 0:
		return comparePin(v.pinned, key)
	}
	keys, err := v.firstContact(shown)
	if err != nil {
		return err
	}
	pinned, err := v.pins.Add(v.ctx, v.target.PinName(), keys...)
	if err != nil {
		return fmt.Errorf("the host key cannot be pinned: %w", err)
	}
	return comparePin(pinned, key)
}

// firstContact returns the keys to pin for a host that has no pin, or the reason to refuse it.
func (v *verifier) firstContact(shown ssh.PublicKey) ([]ssh.PublicKey, error) {
	trust, key := v.target.Trust, plainKey(shown)
	published := v.lookup.answered()
	if !v.vouchedFor(shown) {
		published = v.lookup.wait()
	}
	if hasKey(published, key) {
		return published, nil
	}
	if len(published) > 0 && !v.vouchedFor(shown) {
		v.complete() // a hashed line may yet vouch for it
	}
	switch {
	case v.vouchedFor(shown):
	case len(published) > 0:
		return nil, fmt.Errorf("%w: it shows %s, and that is not one that the cloud publishes", ErrKeyForeign, ssh.FingerprintSHA256(key))
	case trust.Policy == Strict:
		return nil, v.unknown(key)
	}
	// known_hosts goes by address, so it also vouches for a machine with that address in another network.
	if names := v.pins.Names(key); len(names) > 0 && trust.CheckShared != nil {
		if err := trust.CheckShared(v.ctx, names); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrKeyForeign, err)
		}
	}
	return []ssh.PublicKey{key}, nil
}

func (v *verifier) certified(shown ssh.PublicKey) bool {
	checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return hasKey(v.authorities, authority) }}
	return checker.CheckHostKey(net.JoinHostPort(strings.ToLower(v.hostName()), "22"), nil, shown) == nil
}

func (v *verifier) unknown(key ssh.PublicKey) error {
	why := "nothing vouches for it"
	switch {
	case v.lookup.err != nil:
		why = "the cloud could not be asked: " + v.lookup.err.Error()
	case v.target.Trust.Published != nil:
		why = "the cloud publishes none"
	}
	return fmt.Errorf("%w: it shows %s, and %s", ErrKeyUnknown, ssh.FingerprintSHA256(key), why)
}

func comparePin(pinned []ssh.PublicKey, key ssh.PublicKey) error {
	if hasKey(pinned, key) {
		return nil
	}
	return fmt.Errorf("%w: it shows %s, and %s is pinned", ErrKeyChanged, ssh.FingerprintSHA256(key), ssh.FingerprintSHA256(pinned[0]))
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sameKey(other, key) })
}
