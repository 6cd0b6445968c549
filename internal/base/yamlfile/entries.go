package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/cloudroster/roster/internal/base/tree"
)

// pieceSize is roughly how much of a large file is parsed at once.
const pieceSize = 256 << 10

var topLevelKey = regexp.MustCompile(`\n["'\w]`)

// Entries converts each item of a file's top-level map. Convert may see an item twice.
//
// The parser needs some forty times a file's size in memory, so a large file is
// taken in pieces that are let go in turn. Whatever makes the pieces depend on
// one another, such as an alias or a mistake, is left to a parse of the whole.
func Entries[T any](name string, text []byte, limit int, convert func(*tree.Node) T) ([]T, error) {
	if isTooDense(text) {
		return nil, fmt.Errorf("%s: %w", name, errTooManyValues)
	}
	if results, ok, err := inPieces(name, text, convert); ok || err != nil {
		return results, err
	}
	root, err := Parse(name, text, limit)
	dec := Decoder{Err: err}
	var results []T
	for _, d := range dec.Map(root) {
		results = append(results, convert(d))
	}
	return results, cmp.Or(dec.Err, CheckHosts(name, len(results)))
}

func inPieces[T any](name string, text []byte, convert func(*tree.Node) T) (results []T, ok bool, err error) {
	// A document marker or a merge key changes the meaning of other pieces without
	// making any fail to parse, so look for them first.
	if len(text) <= pieceSize || bytes.Contains(text[pieceSize/2:], []byte("\n---")) || bytes.Contains(text, []byte("\n...")) || bytes.Contains(text, []byte("\n<<")) {
		return nil, false, nil
	}
	seen := map[string]bool{}
	for lines := 0; len(text) > 0; {
		end := len(text)
		if end > pieceSize {
			if at := topLevelKey.FindIndex(text[pieceSize:]); at != nil {
				end = pieceSize + at[0] + 1
			}
		}
		piece, err := converter{name: name, limit: end, linesBefore: lines}.parse(text[:end])
		if errors.Is(err, errTooManyValues) {
			return nil, false, err
		}
		if err != nil || piece == nil || piece.Kind != tree.Map {
			return nil, false, nil //nolint:nilerr // the parse of the whole reports it, with its true cause
		}
		for _, d := range piece.Items {
			if seen[d.Key] {
				return nil, false, nil
			}
			seen[d.Key], results = true, append(results, convert(d))
		}
		if err := CheckHosts(name, len(results)); err != nil {
			return nil, false, err
		}
		lines = lines + bytes.Count(text[:end], []byte("\n"))
		text = text[end:]
	}
	return results, true, nil
}
