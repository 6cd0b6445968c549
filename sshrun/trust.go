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
	AcceptNew Policy = "accept-new" // pin its key
	Strict    Policy = "strict"     // refuse it
	Off       Policy = "off"        // accept any key that is not revoked, even a changed one
)

// Trust says how a target's host key is checked.
//
// For an instance, a revocation in KnownHosts decides first, then the pin, then
// a key or authority in KnownHosts. Another key listed there for its address is
// passed over, because clouds recycle addresses. For any other machine,
// KnownHosts decides as it does in OpenSSH, and then the pin.
type Trust struct {
	Policy Policy
	// InstanceID is what an instance's key is pinned to. Other machines are pinned by address and port.
	InstanceID string
	// Alias is OpenSSH's HostKeyAlias.
	Alias      string
	KnownHosts *KnownHosts
	// Published, if set, is asked under Strict for the keys of a host with no pin.
	Published func(context.Context) ([]ssh.PublicKey, error)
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
	published   []ssh.PublicKey
	unpublished error
	accepted    ssh.PublicKey
}

func newVerifier(ctx context.Context, pins *Pins, t *Target) (v *verifier, err error) {
	v = &verifier{ctx: ctx, target: t, pins: pins}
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
	if trust.Policy == Strict && trust.Published != nil {
		v.published, v.unpublished = trust.Published(ctx)
	}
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
// A new instance under AcceptNew is pinned whatever is listed for its address.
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

// plainKey returns the key in a certificate, or else the key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func (v *verifier) decide(shown ssh.PublicKey) error {
	trust, key := v.target.Trust, plainKey(shown)
	instance, vouched := trust.InstanceID != "", hasKey(v.vouching, key) || v.certified(shown)
	switch {
	case trust.KnownHosts.isRevoked(shown):
		return fmt.Errorf("the host key %s is revoked in known_hosts", ssh.FingerprintSHA256(key))
	case trust.Policy == Off, !instance && vouched:
		return nil
	case !instance && len(v.listed) > 0:
		return fmt.Errorf("the host key %s is not the one in known_hosts; if the change is expected, run ssh-keygen -R '%s'",
			ssh.FingerprintSHA256(key), v.target.PinName())
	case len(v.pinned) > 0:
		return comparePin(v.pinned, key)
	case trust.Policy == Strict && !vouched && !hasKey(v.published, key):
		return v.unknown(key)
	}
	keys := []ssh.PublicKey{key}
	if hasKey(v.published, key) {
		keys = v.published
	}
	pinned, err := v.pins.Add(v.ctx, v.target.PinName(), keys...)
	if err != nil {
		return fmt.Errorf("the host key cannot be pinned: %w", err)
	}
	return comparePin(pinned, key)
}

func (v *verifier) certified(shown ssh.PublicKey) bool {
	checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return hasKey(v.authorities, authority) }}
	return checker.CheckHostKey(net.JoinHostPort(strings.ToLower(v.hostName()), "22"), nil, shown) == nil
}

func (v *verifier) unknown(key ssh.PublicKey) error {
	why := "nothing vouches for it"
	switch {
	case v.unpublished != nil:
		why = "the cloud could not be asked: " + v.unpublished.Error()
	case len(v.published) > 0:
		why = "it is not one that the cloud publishes"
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
