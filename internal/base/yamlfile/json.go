package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/tree"
)

// LoadByExtension is like [Load], but parses the file as JSON if its name ends in .json.
func LoadByExtension(path string) (*tree.Node, error) {
	if filepath.Ext(path) != ".json" {
		return Load(path)
	}
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseJSON(text, tree.Origin{File: path, Line: 1})
}

// parseJSON reads the single JSON value in text, whose first line is at. Empty text gives nil.
// The YAML parser cannot be used, because it rejects the surrogate pairs that many programs write for emoji.
func parseJSON(text []byte, at tree.Origin) (*tree.Node, error) {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil
	case !utf8.Valid(text):
		return nil, tree.Origin{File: at.File}.Errorf("the text is not UTF-8; save the file as UTF-8")
	}
	r := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: at}
	r.decoder.UseNumber()
	node, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, r.origin().Errorf("not valid JSON: something follows its end")
	}
	return node, nil
}

// A jsonReader builds a tree.Node from JSON tokens, and tracks the line of each.
type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	// at is the file and line of the byte at offset.
	at     tree.Origin
	offset int64
	// values counts the keys and values read so far.
	values int
}

// origin returns the line that the decoder has reached.
func (r *jsonReader) origin() tree.Origin {
	r.at.Line += bytes.Count(r.text[r.offset:r.decoder.InputOffset()], []byte("\n"))
	r.offset = r.decoder.InputOffset()
	return r.at
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.decoder.Token()
	if err != nil {
		// Do not include err. Its message quotes the text, which may be a secret.
		return nil, r.origin().Errorf("not valid JSON; check the quotes and brackets, " +
			"and that it has no comment or trailing comma")
	}
	return token, nil
}

func (r *jsonReader) value(depth int) (*tree.Node, error) {
	token, err := r.next()
	node := &tree.Node{Origin: r.origin()}
	r.values++
	if r.values > maxValues {
		return node, node.Origin.Errorf("%w", errTooManyValues)
	}
	switch v := token.(type) {
	case string:
		node.Kind = tree.String
		node.Text = v
	case json.Number:
		node.Kind = tree.Number
		node.Text = v.String()
	case bool:
		node.Kind = tree.Bool
		node.Text = strconv.FormatBool(v)
	case json.Delim:
		node.Kind = tree.List
		if v == '{' {
			node.Kind = tree.Map
		}
		err = r.items(node, depth+1)
	}
	return node, err
}

// items reads the items of a list or a map, and its closing bracket.
func (r *jsonReader) items(node *tree.Node, depth int) error {
	if depth > maxDepth {
		return node.Origin.Errorf("%w", errTooDeep)
	}
	lines := map[string]int{}
	for r.decoder.More() {
		item, err := r.value(depth)
		if err == nil && node.Kind == tree.Map {
			item, err = r.mapValue(item, depth, lines)
		}
		if err != nil {
			return err
		}
		node.Items = append(node.Items, item)
	}
	_, err := r.next()
	return err
}

// mapValue reads the value that follows a key. lines holds the line of each earlier key of the map, to detect repeats.
func (r *jsonReader) mapValue(key *tree.Node, depth int, lines map[string]int) (*tree.Node, error) {
	if first, repeated := lines[key.Text]; repeated {
		return nil, key.Origin.Errorf(repeatedKeyFormat, key.Text, first)
	}
	lines[key.Text] = key.Origin.Line
	item, err := r.value(depth)
	item.Key = key.Text
	item.Origin = key.Origin
	return item, err
}
