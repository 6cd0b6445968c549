package login

import (
	"crypto/rsa"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun"
)

// Algorithms are what a login may use, in order of preference. A nil list means every secure algorithm.
// Names that x/crypto/ssh does not implement are ignored.
type Algorithms struct {
	KeyExchanges, Ciphers, MACs []string
	// HostKeys and UserKeys hold signature algorithms, including those of certificates.
	HostKeys, UserKeys []string
	// CASignatures are what an authority may have signed a host's certificate with.
	CASignatures []string
	// MinRSABits is the size below which a host's RSA key is refused.
	MinRSABits int
}

// SecureAlgorithms returns the algorithms that are used unless a target names others.
func SecureAlgorithms() Algorithms {
	secure := ssh.SupportedAlgorithms()
	hardwareCertificates := []string{ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01}
	certificates := slices.DeleteFunc(slices.Clone(secure.HostKeys), func(name string) bool { return !isCertificate(name) })
	return Algorithms{
		KeyExchanges: secure.KeyExchanges,
		Ciphers:      secure.Ciphers,
		MACs:         secure.MACs,
		HostKeys:     secure.HostKeys,
		UserKeys:     slices.Concat(certificates, hardwareCertificates, secure.PublicKeyAuths),
		CASignatures: secure.PublicKeyAuths,
	}
}

// InsecureAlgorithms returns the other algorithms that a target may name.
func InsecureAlgorithms() Algorithms {
	insecure := ssh.InsecureAlgorithms()
	return Algorithms{
		KeyExchanges: insecure.KeyExchanges,
		Ciphers:      insecure.Ciphers,
		MACs:         insecure.MACs,
		HostKeys:     insecure.HostKeys,
		UserKeys:     insecure.HostKeys,
		CASignatures: insecure.PublicKeyAuths,
	}
}

var secureAlgorithms = SecureAlgorithms()

func isCertificate(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }

func orDefault(list, secure []string) []string {
	if list == nil {
		return secure
	}
	return list
}

// clientConfig returns a config with the algorithms. hostKeys are those that the verifier wants, in its order.
func (a Algorithms) clientConfig(hostKeys []string) (*ssh.ClientConfig, error) {
	config := &ssh.ClientConfig{
		Config: ssh.Config{
			KeyExchanges: orDefault(a.KeyExchanges, secureAlgorithms.KeyExchanges),
			Ciphers:      orDefault(a.Ciphers, secureAlgorithms.Ciphers),
			MACs:         orDefault(a.MACs, secureAlgorithms.MACs),
		},
		HostKeyAlgorithms: hostKeys,
	}
	if len(config.HostKeyAlgorithms) == 0 { // x/crypto/ssh would use its defaults
		return nil, unreachable(sshrun.ReasonConnect, "%w: HostKeyAlgorithms allows none that roster can check",
			sshrun.ErrAlgorithm)
	}
	return config, nil
}

func (a Algorithms) hostKeys() []string { return orDefault(a.HostKeys, secureAlgorithms.HostKeys) }

// onlyThoseIn returns the names that are also in allowed.
func onlyThoseIn(allowed, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(allowed, name) })
}

// checkHostKey refuses a host key that is too small, or whose certificate has a signature that is not allowed.
func (a Algorithms) checkHostKey(key ssh.PublicKey) error {
	if cert, ok := key.(*ssh.Certificate); ok {
		if !slices.Contains(orDefault(a.CASignatures, secureAlgorithms.CASignatures), cert.Signature.Format) {
			return fmt.Errorf("its certificate is signed with %s, which CASignatureAlgorithms does not allow",
				cert.Signature.Format)
		}
		key = cert.Key
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if rsaKey, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && rsaKey.N.BitLen() < a.MinRSABits {
			return fmt.Errorf("its RSA key has %d bits, and RequiredRSASize is %d", rsaKey.N.BitLen(), a.MinRSABits)
		}
	}
	return nil
}

// rsaAlgorithms holds each signature algorithm of an RSA key, and its name for a certificate. Like ssh, a login tries
// SHA-512 first. A server says that it takes every one of them, even if its config allows only some.
var rsaAlgorithms = []struct{ plain, certificate string }{
	{ssh.KeyAlgoRSASHA512, ssh.CertAlgoRSASHA512v01},
	{ssh.KeyAlgoRSASHA256, ssh.CertAlgoRSASHA256v01},
	{ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01},
}

func isRSA(key ssh.PublicKey) bool {
	return key.Type() == ssh.KeyAlgoRSA || key.Type() == ssh.CertAlgoRSAv01
}

// restrict returns a signer that uses only the allowed algorithms, or nil if none fits the key.
func (a Algorithms) restrict(signer ssh.Signer) ssh.Signer {
	allowed := orDefault(a.UserKeys, secureAlgorithms.UserKeys)
	keyType := signer.PublicKey().Type()
	flexible, canChoose := signer.(ssh.AlgorithmSigner)
	if !isRSA(signer.PublicKey()) || !canChoose {
		if slices.Contains(allowed, keyType) {
			return signer
		}
		return nil
	}
	var usable []string
	for _, algorithm := range rsaAlgorithms {
		name := algorithm.plain
		if isCertificate(keyType) {
			name = algorithm.certificate
		}
		if slices.Contains(allowed, name) {
			usable = append(usable, algorithm.plain)
		}
	}
	restricted, err := ssh.NewSignerWithAlgorithms(flexible, usable)
	if err != nil {
		return nil
	}
	return restricted
}

// mismatchError shows what a server offers, and how to allow one of those algorithms.
func mismatchError(t *Target, mismatch *ssh.AlgorithmNegotiationError) error {
	secure, insecure := secureAlgorithms, InsecureAlgorithms()
	option, implemented := "KexAlgorithms", slices.Concat(secure.KeyExchanges, insecure.KeyExchanges)
	switch {
	case strings.HasSuffix(mismatch.What, "cipher"):
		option, implemented = "Ciphers", slices.Concat(secure.Ciphers, insecure.Ciphers)
	case strings.HasSuffix(mismatch.What, "MAC"):
		option, implemented = "MACs", slices.Concat(secure.MACs, insecure.MACs)
	case mismatch.What == "host key":
		option, implemented = "HostKeyAlgorithms", slices.Concat(secure.HostKeys, insecure.HostKeys)
	}
	isExtension := func(name string) bool {
		return strings.HasPrefix(name, "kex-strict-") || strings.HasPrefix(name, "ext-info-")
	}
	offered := slices.DeleteFunc(slices.Clone(mismatch.RequestedAlgorithms), isExtension)
	remedy := "which roster does not implement"
	if usable := onlyThoseIn(implemented, offered); len(usable) > 0 {
		remedy = fmt.Sprintf("which the ssh option %s=+%s would allow", option, usable[0])
	}
	return unreachable(sshrun.ReasonConnect, "%s: %w for %s: the server offers %.500s, %s",
		t.hostPort(), sshrun.ErrAlgorithm, mismatch.What, strings.Join(offered, ","), remedy)
}
