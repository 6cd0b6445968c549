// Package redact takes secrets out of text that is about to be shown or stored.
package redact

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
)

const hidden = "(hidden)"

// Values hides a known set of secrets wherever they occur in text.
type Values struct {
	secrets  []string
	replacer *strings.Replacer
}

// NewValues returns a Values for the given secrets. It ignores very short ones, such as the 1 of DEBUG=1,
// because hiding them would garble the text without protecting anything.
func NewValues(secrets []string) Values {
	const minLength = 4
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < minLength })
	// Longest first, so that a secret which starts with another secret is hidden in full.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, hidden)
	}
	return Values{secrets: secrets, replacer: strings.NewReplacer(pairs...)}
}

// Hide returns text with every secret hidden.
func (v Values) Hide(text string) string { return v.replacer.Replace(text) }

// HideInTail is like [Values.Hide] for the end of a stream.
// A truncated tail may begin in the middle of a secret, so any such partial secret is dropped.
func (v Values) HideInTail(tail *capped.Tail) []byte {
	text := string(tail.Bytes())
	partial := 0
	for _, secret := range v.secrets {
		for n := min(len(secret), len(text)); tail.Truncated && n > partial; n-- {
			if strings.HasSuffix(secret, text[:n]) {
				partial = n
			}
		}
	}
	return []byte(v.Hide(text[partial:]))
}

// HideInHead is like [Values.Hide] for the start of a stream.
// A truncated head may end in the middle of a secret, so any such partial secret is dropped.
func (v Values) HideInHead(head []byte, truncated bool) []byte {
	text := string(head)
	partial := 0
	for _, secret := range v.secrets {
		for n := min(len(secret)-1, len(text)); truncated && n > partial; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				partial = n
			}
		}
	}
	return []byte(v.Hide(text[:len(text)-partial]))
}
