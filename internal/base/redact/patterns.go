package redact

import "regexp"

// credentials match a label and then a secret, as programs and services quote them: in JSON, in
// Python's form of it, in a URL or a header. The quotes may be escaped, and the closing one cut off.
var credentials = regexp.MustCompile(`(?i)((?:token|secret|signature|credential)[\w-]*(?:\\*["']\s*:\s*\\*["']|=|%3D)|(?:x-amz-security-token|TokenValue):\s*|bearer\s+|\bwss?://[^\s?]*\?)[^\s"'\\]+`)

// Credentials returns text with whatever looks like a token, a key or a signed URL hidden.
func Credentials(text string) string { return credentials.ReplaceAllString(text, "${1}"+hidden) }

var secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|_pass$|secret|token|(api|access|private)_?key`)

// IsSecretName reports whether a key or a variable is named as if it held a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

var passwordName = regexp.MustCompile(`(?i)(passw(or)?ds?|passphrase|(^|[_.-])pass)$`)

// IsPasswordName is a narrower [IsSecretName], for where a wrong guess would make
// a file private and not just hide a value.
func IsPasswordName(name string) bool { return passwordName.MatchString(name) }
