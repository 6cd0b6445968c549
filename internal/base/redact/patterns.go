package redact

import "regexp"

// credentials matches a label followed by a secret, in the forms in which programs and services print them: JSON, a
// Python dict, a URL or an HTTP header. The quotes may be escaped, and the closing quote may have been truncated.
// The first group is the label.
var credentials = regexp.MustCompile(`(?i)(` +
	`(?:token|secret|signature|credential)[\w-]*(?:\\*["']\s*:\s*\\*["']|=|%3D)` + // "Token": " or Signature=
	`|(?:x-amz-security-token|TokenValue):\s*` +
	`|bearer\s+` +
	`|\bwss?://[^\s?]*\?` + // a WebSocket URL, whose whole query is secret
	`)[^\s"'\\]+`)

// Credentials replaces anything in text that looks like a token, a key or a URL's signature with "(hidden)".
func Credentials(text string) string { return credentials.ReplaceAllString(text, "${1}"+hidden) }

var secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|_pass$|secret|token|(api|access|private)_?key`)

// IsSecretName reports whether a key or a variable is named as if it held a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

var passwordName = regexp.MustCompile(`(?i)(passw(or)?ds?|passphrase|(^|[_.-])pass)$`)

// IsPasswordName is a narrower form of [IsSecretName]. Use it where a false positive would make a whole file private
// instead of only hiding one value.
func IsPasswordName(name string) bool { return passwordName.MatchString(name) }
