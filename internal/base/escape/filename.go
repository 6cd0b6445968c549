package escape

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
)

// maxFileName is the most bytes that common file systems allow in a name.
const maxFileName = 255

// hashSeparator stands between a truncated name and its hash.
// No other file name contains it, because '%' is escaped.
const hashSeparator = "%~"

// FileName turns a name into one path element that is short enough to take a suffix of suffixLength bytes.
// The names that roster generates are unchanged if they fit. A name that is too long is truncated, and gets a hash
// so that it cannot collide with another name that starts the same way.
func FileName(name string, suffixLength int) string {
	file := escapeLeadingDot(strings.NewReplacer("%", "%25", "/", "%2F", "\x00", "%00").Replace(name))
	if len(file)+suffixLength <= maxFileName {
		return file
	}
	const prefixLength = 200
	prefix := escapeLeadingDot(strings.ToValidUTF8(file[:prefixLength], ""))
	return fmt.Sprintf("%s%s%.8x", prefix, hashSeparator, sha256.Sum256([]byte(name)))
}

// escapeLeadingDot prevents a name from becoming a hidden file, "." or "..".
func escapeLeadingDot(file string) string {
	if rest, hidden := strings.CutPrefix(file, "."); hidden {
		return "%2E" + rest
	}
	return file
}

// FromFileName is the inverse of [FileName]. It reports false if the name was truncated and cannot be recovered.
func FromFileName(file string) (name string, whole bool) {
	name, _ = url.PathUnescape(file)
	return cmp.Or(name, file), !strings.Contains(file, hashSeparator)
}
