package connect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/sshrun/login"
)

var secureAlgorithms, insecureAlgorithms = login.SecureAlgorithms(), login.InsecureAlgorithms()

// algorithms returns the algorithms that the options allow.
func (options sshOptions) algorithms() (a login.Algorithms) {
	secure, insecure := secureAlgorithms, insecureAlgorithms
	list := func(key string, defaults, others []string) []string {
		value := options.first(key)
		if value == "" {
			return nil
		}
		return algorithmList(value, defaults, others)
	}
	a.KeyExchanges = list("kexalgorithms", secure.KeyExchanges, insecure.KeyExchanges)
	a.Ciphers = list("ciphers", secure.Ciphers, insecure.Ciphers)
	a.MACs = list("macs", secure.MACs, insecure.MACs)
	a.HostKeys = list("hostkeyalgorithms", secure.HostKeys, insecure.HostKeys)
	a.UserKeys = list("pubkeyacceptedalgorithms", secure.UserKeys, insecure.UserKeys)
	a.CASignatures = list("casignaturealgorithms", secure.CASignatures, insecure.CASignatures)
	a.MinRSABits, _ = strconv.Atoi(options.first("requiredrsasize"))
	return a
}

// algorithmList reads a list as ssh does: patterns that replace the default list, or that are added to its end with
// "+", put at its start with "^", or removed from it with "-". The result is never nil.
func algorithmList(value string, defaults, others []string) []string {
	const curve25519, formerCurve25519 = "curve25519-sha256", "curve25519-sha256@libssh.org"
	patterns := strings.Split(strings.TrimLeft(value, "+^-"), ",")
	var named []string
	for _, pattern := range patterns {
		if pattern == formerCurve25519 && value[0] != '-' { // x/crypto/ssh offers both under one name
			pattern = curve25519
		}
		for _, name := range slices.Concat(defaults, others) {
			if matchesAny([]string{pattern}, name) {
				named = append(named, name)
			}
		}
	}
	switch value[0] {
	case '+':
		named = slices.Concat(defaults, named)
	case '^':
		named = slices.Concat(named, defaults)
	case '-':
		named = slices.DeleteFunc(slices.Clone(defaults), func(name string) bool { return slices.Contains(named, name) })
	}
	list := []string{}
	for _, name := range named {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}
