package connect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/sshrun/login"
)

// algorithms returns the algorithms that the options allow.
func (options sshOptions) algorithms() (a login.Algorithms) {
	secure, insecure := login.SecureAlgorithms, login.InsecureAlgorithms
	list := func(key string, field func(login.Algorithms) []string) []string {
		value := options.first(key)
		if value == "" {
			return nil
		}
		return algorithmList(value, field(secure()), field(insecure()))
	}
	a.KeyExchanges = list("kexalgorithms", func(a login.Algorithms) []string { return a.KeyExchanges })
	a.Ciphers = list("ciphers", func(a login.Algorithms) []string { return a.Ciphers })
	a.MACs = list("macs", func(a login.Algorithms) []string { return a.MACs })
	a.HostKeys = list("hostkeyalgorithms", func(a login.Algorithms) []string { return a.HostKeys })
	a.UserKeys = list("pubkeyacceptedalgorithms", func(a login.Algorithms) []string { return a.UserKeys })
	a.CASignatures = list("casignaturealgorithms", func(a login.Algorithms) []string { return a.CASignatures })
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
