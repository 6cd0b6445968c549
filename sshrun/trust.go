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
	"golang.org/x/crypto/ssh/knownhosts"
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
	return cmp.Or(t.Trust.InstanceID, t.Trust.Alias, knownhosts.Normalize(strings.ToLower(t.hostPort())))
}

// A verifier holds all that is known about one host's key before it connects.
type verifier struct {
	ctx    context.Context
	target *Target
	pins   *Pins

	pinned      []ssh.PublicKey
	listed      []ssh.PublicKey // in known_hosts, for this address and port
	vouching    []ssh.PublicKey // those, and the ones listed for port 22, as in OpenSSH
	authorities []ssh.PublicKey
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
	if v.pinned, err = pins.Keys(t.PinName()); err != nil || len(v.pinned) > 0 && trust.InstanceID != "" {
		return v, err
	}
	port := t.port()
	if trust.Alias != "" {
		port = 22
	}
	v.listed, v.authorities = trust.KnownHosts.lookup(v.hostName(), port)
	if v.vouching = v.listed; port != 22 && len(v.listed) == 0 {
		keys, authorities := trust.KnownHosts.lookup(v.hostName(), 22)
		v.vouching, v.authorities = keys, append(v.authorities, authorities...)
	}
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
	known := slices.Concat(v.published, v.vouching, v.pinned)
	for _, key := range known {
		if key.Type() == ssh.KeyAlgoRSA {
			first = append(first, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else if slices.Contains(plainAlgorithms, key.Type()) {
			first = append(first, key.Type())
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

// check runs on the connection's goroutine, at login and at each later key exchange.
func (v *verifier) check(_ string, _ net.Addr, shown ssh.PublicKey) error {
	var err error
	switch {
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

func (v *verifier) decide(shown ssh.PublicKey) error {
	trust, key := v.target.Trust, shown
	if cert, ok := shown.(*ssh.Certificate); ok {
		key = cert.Key
	}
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
