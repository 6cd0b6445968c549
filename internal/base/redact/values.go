// Package redact takes secrets out of text that is about to be shown or stored.
package redact

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
)

const hidden = "(hidden)"

// Values are secrets that are known.
type Values struct {
	secrets  []string
	replacer *strings.Replacer
}

// NewValues passes over the shortest values, such as the 1 of DEBUG=1.
// Hiding those would garble the text, and keep no secret.
func NewValues(secrets []string) Values {
	const shortest = 4
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < shortest })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, hidden)
	}
	return Values{secrets, strings.NewReplacer(pairs...)}
}

// In returns text with the values hidden.
func (v Values) In(text string) string { return v.replacer.Replace(text) }

// InTail is In for the end of a stream, which may begin in the middle of a value.
func (v Values) InTail(tail *capped.Tail) []byte {
	text := string(tail.Bytes())
	cut := 0
	for _, secret := range v.secrets {
		for n := min(len(secret), len(text)); tail.Truncated && n > cut; n-- {
			if strings.HasSuffix(secret, text[:n]) {
				cut = n
			}
		}
	}
	return []byte(v.In(text[cut:]))
}

// InHead is In for the start of a stream. If that was truncated, it may end in the middle of a value.
func (v Values) InHead(head []byte, truncated bool) []byte {
	text := string(head)
	cut := 0
	for _, secret := range v.secrets {
		for n := min(len(secret)-1, len(text)); truncated && n > cut; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				cut = n
			}
		}
	}
	return []byte(v.In(text[:len(text)-cut]))
}
