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

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/netname"
)

// A Verifier holds all that is known about one host's key before it connects.
type Verifier struct {
	ctx  context.Context
	host Host
	pins *Pins

	pinned []ssh.PublicKey
	known  knownKeys
	lookup *Lookup
	// published are the keys that the cloud had given when the handshake began.
	published []ssh.PublicKey
	// accepted is the key from the first key exchange. Later key exchanges must present the same key.
	accepted ssh.PublicKey
	// allowed is what Algorithms was given.
	allowed []string
}

// NewVerifier reads what is known about a host. Under Strict, it also waits for the published keys.
func NewVerifier(ctx context.Context, pins *Pins, host Host, published *Lookup) (v *Verifier, err error) {
	v = &Verifier{ctx: ctx, host: host, pins: pins, lookup: published}
	trust := host.Trust
	if trust.Policy == Off {
		return v, nil
	}
	if pins == nil {
		return nil, errors.New("the host key cannot be checked, because no file of pinned keys is set")
	}
	v.pinned, err = pins.Keys(host.PinName())
	if err == nil && len(v.pinned) == 0 && trust.FormerID != "" {
		v.pinned, err = pins.Keys(trust.FormerID)
	}
	if err != nil {
		return v, err
	}
	if v.Pinned() && trust.InstanceID != "" {
		return v, nil // an instance's pin takes precedence over known_hosts and the cloud
	}
	port := host.Port
	if trust.Alias != "" {
		port = netname.DefaultPort
	}
	v.known = findKnownKeys(trust.KnownHosts, v.hostName(), port)
	switch {
	case trust.Published == nil:
	case trust.Policy == Strict:
		published.wait()
	case len(v.known.trusted)+len(v.known.authorities) == 0:
		published.start() // concurrently with the dial, so that it adds no round trip
	}
	v.published = published.keysIfDone()
	return v, nil
}

func (v *Verifier) hostName() string { return cmp.Or(v.host.Trust.Alias, v.host.Address) }

var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519,
		ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	}
	certAlgorithms = []string{
		ssh.CertAlgoED25519v01,
		ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01, ssh.CertAlgoRSAv01,
	}
)

// Pinned reports whether the host has a pinned key.
func (v *Verifier) Pinned() bool { return len(v.pinned) > 0 }

// Algorithms returns those of the allowed host key algorithms to ask for, with the types of the known keys first.
// A host with several keys could otherwise present one of another type, which would look like a changed key.
func (v *Verifier) Algorithms(allowed []string) []string {
	v.allowed = allowed
	var first []string
	if len(v.known.authorities) > 0 {
		first = slices.Clone(certAlgorithms)
	}
	types := keyTypes(slices.Concat(v.published, v.known.trusted, v.pinned))
	if v.known.partial && v.knownHostsMatters() {
		// The best guess at the type of key that a hashed line has for this host.
		types = append(types, v.known.knownHosts.hashed.mostCommonType)
	}
	for _, keyType := range types {
		first = append(first, algorithmsOf(keyType)...)
	}
	var all []string
	for _, algorithm := range slices.Concat(first, plainAlgorithms, certAlgorithms) {
		if slices.Contains(allowed, algorithm) && !slices.Contains(all, algorithm) {
			all = append(all, algorithm)
		}
	}
	return all
}

// algorithmsOf returns the algorithms that a type of key can sign with.
func algorithmsOf(keyType string) []string {
	if keyType == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{keyType}
}

// disallowedKeyError returns an error if the host may still have a known key, but may not have been allowed to show it.
// The key that it showed in its place is then no proof of a change.
func (v *Verifier) disallowedKeyError(known []ssh.PublicKey, presented ssh.PublicKey) error {
	types := keyTypes(known)
	isAllowed := func(keyType string) bool { return slices.Contains(v.allowed, keyType) }
	if v.allowed == nil || slices.Contains(types, presented.Type()) || slices.ContainsFunc(types, isAllowed) {
		return nil
	}
	return errs.Reword(ErrChanged, "the host is known by its %s key, and showed the %s key %s; if it still has "+
		"the first, the ssh option HostKeyAlgorithms=+%[1]s lets it show that, and otherwise its key has changed",
		types[0], presented.Type(), ssh.FingerprintSHA256(presented))
}

// Check is the host key callback. x/crypto/ssh calls it at login and again at each later key exchange.
func (v *Verifier) Check(_ string, _ net.Addr, presented ssh.PublicKey) error {
	var err error
	switch {
	case v.accepted == nil && v.knownHostsHasOtherType(presented):
		return fmt.Errorf("%w that known_hosts does not have", ErrOtherType)
	case v.accepted == nil && v.cloudHasOtherType(presented):
		return fmt.Errorf("%w that the cloud does not publish", ErrOtherType)
	case v.accepted == nil:
		err = v.verify(presented)
	case !sameKey(v.accepted, presented):
		err = ErrChanged
	}
	if err != nil {
		return err
	}
	v.accepted = presented
	return nil
}

// knownHostsMatters reports whether a line of known_hosts could change the result.
// A new instance under AcceptNew is pinned whatever is listed for its address, unless its cloud publishes other keys.
func (v *Verifier) knownHostsMatters() bool {
	return v.host.Trust.InstanceID == "" || v.host.Trust.Policy == Strict
}

// knownHostsHasOtherType searches as many hashed lines as the decision needs. It reports whether the search found
// keys for the host, but only of other types than the presented key. The host must then be dialed again, and will be
// asked for one of those types.
func (v *Verifier) knownHostsHasOtherType(presented ssh.PublicKey) bool {
	if !v.known.partial || !v.knownHostsMatters() {
		return false
	}
	key := plainKey(presented)
	requested := keyTypes(v.known.trusted)
	onPort22 := len(v.known.names) == 1
	isInstance := v.host.Trust.InstanceID != ""
	switch {
	case onPort22 && v.hasTrustedCertificate(presented),
		v.known.findKey(key),
		isInstance && hasKey(v.published, key):
		return false // the key is trusted, whatever the other hashed lines hold
	}
	v.known.searchAll()
	types := keyTypes(v.known.trusted)
	foundNewType := slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(requested, t) })
	return foundNewType && !slices.Contains(types, key.Type())
}

// cloudHasOtherType reports whether the cloud's reply came too late to influence the handshake, and has only keys of
// other types than the presented key. The host must then be dialed again, and will be asked for one of those types.
func (v *Verifier) cloudHasOtherType(presented ssh.PublicKey) bool {
	if v.host.Trust.Policy == Off || len(v.pinned) > 0 || len(v.published) > 0 || v.trustedByKnownHosts(presented) {
		return false
	}
	types := keyTypes(v.lookup.wait())
	return len(types) > 0 && !slices.Contains(types, plainKey(presented).Type())
}

// trustedByKnownHosts reports whether the lines of known_hosts that have been searched so far trust a key.
func (v *Verifier) trustedByKnownHosts(presented ssh.PublicKey) bool {
	return hasKey(v.known.trusted, plainKey(presented)) || v.hasTrustedCertificate(presented)
}

// plainKey returns the key in a certificate, or else the key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// verify returns the reason to refuse a key, or nil. It pins the key of a new host.
func (v *Verifier) verify(presented ssh.PublicKey) error {
	trust := v.host.Trust
	key := plainKey(presented)
	isInstance := trust.InstanceID != ""
	if err := trust.KnownHosts.checkRevoked(presented); err != nil {
		return err
	}
	switch {
	case trust.Policy == Off, !isInstance && v.trustedByKnownHosts(presented):
		return nil
	case !isInstance && len(v.known.listed) > 0:
		changed := fmt.Errorf("the host key %s is not the one in known_hosts; "+
			"if the change is expected, run ssh-keygen -R '%s'", ssh.FingerprintSHA256(key), v.host.PinName())
		return cmp.Or(v.disallowedKeyError(v.known.listed, key), changed)
	case len(v.pinned) > 0:
		err := cmp.Or(v.disallowedKeyError(v.pinned, key), comparePin(v.pinned, key))
		if err == nil && v.pins.keeper != nil {
			return v.pins.keeper.Confirm(v.host.PinName())
		}
		return err
	}
	keys, err := v.keysToPin(presented)
	if err != nil {
		return err
	}
	pinned, err := v.pins.Add(v.ctx, v.host.PinName(), keys...)
	if err != nil {
		return fmt.Errorf("the host key cannot be pinned: %w", err)
	}
	return comparePin(pinned, key)
}

// keysToPin returns the keys to pin for a host that has no pin, or the reason to refuse it.
func (v *Verifier) keysToPin(presented ssh.PublicKey) ([]ssh.PublicKey, error) {
	trust := v.host.Trust
	key := plainKey(presented)
	published := v.lookup.keysIfDone()
	if !v.trustedByKnownHosts(presented) {
		published = v.lookup.wait()
	}
	if hasKey(published, key) {
		return published, nil
	}
	if len(published) > 0 && !v.trustedByKnownHosts(presented) {
		v.known.searchAll() // a hashed line may still list the key
	}
	switch {
	case v.trustedByKnownHosts(presented):
	case len(published) > 0:
		return nil, fmt.Errorf("%w: it shows %s, and that is not one that the cloud publishes",
			ErrForeign, ssh.FingerprintSHA256(key))
	case trust.Policy == Strict:
		return nil, v.unknownKeyError(key)
	}
	// Check this even if known_hosts trusts the key. known_hosts matches by address, so it also trusts a machine that
	// has the same address in another network.
	if names := v.pins.namesOf(key); len(names) > 0 && trust.CheckShared != nil {
		if err := trust.CheckShared(v.ctx, names); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrForeign, err)
		}
	}
	return []ssh.PublicKey{key}, nil
}

func (v *Verifier) hasTrustedCertificate(presented ssh.PublicKey) bool {
	checker := ssh.CertChecker{
		IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return hasKey(v.known.authorities, authority) },
	}
	return checker.CheckHostKey(net.JoinHostPort(strings.ToLower(v.hostName()), "22"), nil, presented) == nil
}

func (v *Verifier) unknownKeyError(key ssh.PublicKey) error {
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
	return fmt.Errorf("%w: it shows %s, and %s is pinned",
		ErrChanged, ssh.FingerprintSHA256(key), ssh.FingerprintSHA256(pinned[0]))
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sameKey(other, key) })
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
