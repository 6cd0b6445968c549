package hostkey

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A Verifier holds all that is known about one host's key before it connects.
type Verifier struct {
	ctx  context.Context
	host Host
	pins *Pins

	pinned []ssh.PublicKey
	knownKeys
	lookup *Lookup
	// published are the keys that the cloud had given when the handshake began.
	published []ssh.PublicKey
	accepted  ssh.PublicKey
}

// NewVerifier reads what is known about a host. Under Strict, it also waits for the published keys.
func NewVerifier(ctx context.Context, pins *Pins, t Host, published *Lookup) (v *Verifier, err error) {
	v = &Verifier{ctx: ctx, host: t, pins: pins, lookup: published}
	trust := t.Trust
	if trust.Policy == Off {
		return v, nil
	}
	if pins == nil {
		return nil, errors.New("there are no pins to check the host key against")
	}
	v.pinned, err = pins.Keys(t.PinName())
	if err == nil && len(v.pinned) == 0 && trust.FormerID != "" {
		v.pinned, err = pins.Keys(trust.FormerID)
	}
	if err != nil || len(v.pinned) > 0 && trust.InstanceID != "" {
		return v, err
	}
	port := t.Port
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

func (v *Verifier) hostName() string { return cmp.Or(v.host.Trust.Alias, v.host.Address) }

var (
	plainAlgorithms = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	certAlgorithms = []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
)

// Pinned reports whether the host has a pinned key.
func (v *Verifier) Pinned() bool { return len(v.pinned) > 0 }

// Algorithms asks first for the types of key that are known. A host with
// several keys would otherwise show another, which looks like a change.
func (v *Verifier) Algorithms() []string {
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

// Check is the host key callback. x/crypto/ssh calls it at login and again at each later key exchange.
func (v *Verifier) Check(_ string, _ net.Addr, shown ssh.PublicKey) error {
	var err error
	switch {
	case v.accepted == nil && v.findsOtherType(shown):
		return fmt.Errorf("%w that known_hosts does not have", ErrOtherType)
	case v.accepted == nil && v.publishesOtherType(shown):
		return fmt.Errorf("%w that the cloud does not publish", ErrOtherType)
	case v.accepted == nil:
		err = v.decide(shown)
	case !sameKey(v.accepted, shown):
		err = ErrChanged
	}
	if err != nil {
		return err
	}
	v.accepted = shown
	return nil
}

// knownHostsMatters reports whether a line of known_hosts could change the verdict.
// A new instance under AcceptNew is pinned whatever is listed for its address, unless its cloud objects.
func (v *Verifier) knownHostsMatters() bool {
	return v.host.Trust.InstanceID == "" || v.host.Trust.Policy == Strict
}

// findsOtherType searches the hashed lines as far as the verdict needs. It reports whether that turned up
// keys of other types than the one shown. The host must then be dialled again, and will be asked for those.
func (v *Verifier) findsOtherType(shown ssh.PublicKey) bool {
	key := plainKey(shown)
	asked := keyTypes(v.vouching)
	if !v.partial || !v.knownHostsMatters() {
		return false
	}
	if len(v.names) == 1 && v.certified(shown) || v.findKey(key) || v.host.Trust.InstanceID != "" && hasKey(v.published, key) {
		return false
	}
	v.complete()
	types := keyTypes(v.vouching)
	return !slices.Contains(types, key.Type()) && slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(asked, t) })
}

// publishesOtherType reports whether the cloud's answer came too late to ask for its types of key, and
// has none of the type shown. The host must then be dialled again, and will be asked for those.
func (v *Verifier) publishesOtherType(shown ssh.PublicKey) bool {
	if v.host.Trust.Policy == Off || len(v.pinned) > 0 || len(v.published) > 0 || v.vouchedFor(shown) {
		return false
	}
	types := keyTypes(v.lookup.wait())
	return len(types) > 0 && !slices.Contains(types, plainKey(shown).Type())
}

// vouchedFor reports whether the lines of known_hosts that have been searched vouch for a key.
func (v *Verifier) vouchedFor(shown ssh.PublicKey) bool {
	return hasKey(v.vouching, plainKey(shown)) || v.certified(shown)
}

// plainKey returns the key in a certificate, or else the key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func (v *Verifier) decide(shown ssh.PublicKey) error {
	trust := v.host.Trust
	key := plainKey(shown)
	instance := trust.InstanceID != ""
	if err := trust.KnownHosts.checkRevoked(shown); err != nil {
		return err
	}
	switch {
	case trust.Policy == Off, !instance && v.vouchedFor(shown):
		return nil
	case !instance && len(v.listed) > 0:
		return fmt.Errorf("the host key %s is not the one in known_hosts; if the change is expected, run ssh-keygen -R '%s'",
			ssh.FingerprintSHA256(key), v.host.PinName())
	case len(v.pinned) > 0:
		return comparePin(v.pinned, key)
	}
	keys, err := v.firstContact(shown)
	if err != nil {
		return err
	}
	pinned, err := v.pins.Add(v.ctx, v.host.PinName(), keys...)
	if err != nil {
		return fmt.Errorf("the host key cannot be pinned: %w", err)
	}
	return comparePin(pinned, key)
}

// firstContact returns the keys to pin for a host that has no pin, or the reason to refuse it.
func (v *Verifier) firstContact(shown ssh.PublicKey) ([]ssh.PublicKey, error) {
	trust := v.host.Trust
	key := plainKey(shown)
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
		return nil, fmt.Errorf("%w: it shows %s, and that is not one that the cloud publishes", ErrForeign, ssh.FingerprintSHA256(key))
	case trust.Policy == Strict:
		return nil, v.unknown(key)
	}
	// known_hosts goes by address, so it also vouches for a machine with that address in another network.
	if names := v.pins.namesOf(key); len(names) > 0 && trust.CheckShared != nil {
		if err := trust.CheckShared(v.ctx, names); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrForeign, err)
		}
	}
	return []ssh.PublicKey{key}, nil
}

func (v *Verifier) certified(shown ssh.PublicKey) bool {
	checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return hasKey(v.authorities, authority) }}
	return checker.CheckHostKey(net.JoinHostPort(strings.ToLower(v.hostName()), "22"), nil, shown) == nil
}

func (v *Verifier) unknown(key ssh.PublicKey) error {
	why := "it is neither pinned nor in known_hosts"
	switch {
	case v.lookup.err != nil:
		why = "the cloud could not be asked: " + v.lookup.err.Error()
	case v.host.Trust.Published != nil:
		why = "the cloud publishes none"
	}
	return fmt.Errorf("%w: it shows %s, and %s", ErrUnknown, ssh.FingerprintSHA256(key), why)
}

func comparePin(pinned []ssh.PublicKey, key ssh.PublicKey) error {
	if hasKey(pinned, key) {
		return nil
	}
	return fmt.Errorf("%w: it shows %s, and %s is pinned", ErrChanged, ssh.FingerprintSHA256(key), ssh.FingerprintSHA256(pinned[0]))
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sameKey(other, key) })
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
