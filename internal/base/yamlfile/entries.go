package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/cloudroster/roster/internal/base/tree"
)

// chunkSize is roughly how much of a large file is parsed at once.
const chunkSize = 256 << 10

// topLevelKey matches the start of an unindented key, which is where a file can be split into chunks.
var topLevelKey = regexp.MustCompile(`\n["'\w]`)

// Entries calls convert on each item of a file's top-level map, and returns the results.
// convert may be called twice for the same item.
//
// The parser needs about forty times a file's size in memory, so a large file is parsed in chunks, and each chunk is
// freed before the next is read. If the chunks turn out to depend on one another, for example through an alias, or if
// one has an error, Entries starts again and parses the whole file at once.
func Entries[T any](name string, text []byte, limit int, convert func(*tree.Node) T) ([]T, error) {
	if isTooDense(text) {
		return nil, fmt.Errorf("%s: %w", name, errTooManyValues)
	}
	if results, ok, err := convertInChunks(name, text, convert); ok || err != nil {
		return results, err
	}
	root, err := Parse(name, text, limit)
	dec := Decoder{Err: err}
	var results []T
	for _, node := range dec.Map(root) {
		results = append(results, convert(node))
	}
	return results, cmp.Or(dec.Err, CheckHosts(name, len(results)))
}

// convertInChunks is the fast path of Entries. It reports false if the file must be parsed as a whole.
func convertInChunks[T any](name string, text []byte, convert func(*tree.Node) T) (results []T, ok bool, err error) {
	if len(text) <= chunkSize || hasCrossChunkSyntax(text) {
		return nil, false, nil
	}
	seen := map[string]bool{}
	for lines := 0; len(text) > 0; {
		end := firstChunkEnd(text)
		chunk, err := converter{name: name, limit: end, linesBefore: lines}.parse(text[:end])
		if errors.Is(err, errTooManyValues) {
			return nil, false, err
		}
		if err != nil || chunk == nil || chunk.Kind != tree.Map {
			return nil, false, nil //nolint:nilerr // parsing the whole file reports the error with its true cause
		}
		for _, node := range chunk.Items {
			if seen[node.Key] {
				return nil, false, nil
			}
			seen[node.Key] = true
			results = append(results, convert(node))
		}
		if err := CheckHosts(name, len(results)); err != nil {
			return nil, false, err
		}
		lines += bytes.Count(text[:end], []byte("\n"))
		text = text[end:]
	}
	return results, true, nil
}

// hasCrossChunkSyntax reports whether a text longer than chunkSize has a document marker or a top-level merge key.
// Either one changes the meaning of other chunks without making any chunk fail to parse.
func hasCrossChunkSyntax(text []byte) bool {
	return bytes.Contains(text[chunkSize/2:], []byte("\n---")) || // an earlier --- is seen within the first chunk
		bytes.Contains(text, []byte("\n...")) ||
		bytes.Contains(text, []byte("\n<<"))
}

// firstChunkEnd returns the offset of the first top-level key after chunkSize bytes, or else the length of text.
func firstChunkEnd(text []byte) int {
	if len(text) > chunkSize {
		if at := topLevelKey.FindIndex(text[chunkSize:]); at != nil {
			return chunkSize + at[0] + 1
		}
	}
	return len(text)
}
