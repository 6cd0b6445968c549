package escape

import (
	"fmt"
	"net/url"
	"unicode/utf8"
)

// An Exact is a string that survives a round trip through JSON byte for byte, even if it is not valid UTF-8.
// Invalid bytes and '%' are written as %XX.
type Exact string

// MarshalText implements encoding.TextMarshaler.
func (e Exact) MarshalText() (text []byte, _ error) {
	for s := string(e); s != ""; {
		r, size := utf8.DecodeRuneInString(s)
		isInvalid := r == utf8.RuneError && size == 1
		if r == '%' || isInvalid {
			text = fmt.Appendf(text, "%%%02X", s[0])
		} else {
			text = append(text, s[:size]...)
		}
		s = s[size:]
	}
	return text, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Exact) UnmarshalText(text []byte) error {
	s, err := url.PathUnescape(string(text))
	*e = Exact(s)
	return err
}
