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

// shortened separates the start of a name that was too long from its hash.
// No other file name holds it, since '%' is escaped.
const shortened = "%~"

// FileName turns a name into one path element that leaves room for a suffix of so many bytes.
// Names made by roster are unchanged if they fit.
// One that does not is cut, and gets a hash that keeps it apart from the others.
func FileName(name string, room int) string {
	file := visible(strings.NewReplacer("%", "%25", "/", "%2F", "\x00", "%00").Replace(name))
	if len(file)+room <= maxFileName {
		return file
	}
	const kept = 200
	return fmt.Sprintf("%s%s%.8x", visible(strings.ToValidUTF8(file[:kept], "")), shortened, sha256.Sum256([]byte(name)))
}

// visible escapes a leading dot.
func visible(file string) string {
	if rest, hidden := strings.CutPrefix(file, "."); hidden {
		return "%2E" + rest
	}
	return file
}

// FromFileName is the inverse of FileName. It reports false if the name was cut, and so cannot be told from the file's.
func FromFileName(file string) (name string, whole bool) {
	name, _ = url.PathUnescape(file)
	return cmp.Or(name, file), !strings.Contains(file, shortened)
}
