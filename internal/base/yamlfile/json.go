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

// LoadByExtension is Load for a file that is JSON if its name says so.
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

// parseJSON reads the one value in text, which starts at an origin. Empty text gives nil. The YAML parser
// would not do: it refuses the escapes in which many programs write characters such as emoji.
func parseJSON(text []byte, at tree.Origin) (*tree.Node, error) {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil
	case !utf8.Valid(text):
		return nil, tree.Origin{File: at.File}.Errorf("the text is not UTF-8; save the file as UTF-8")
	}
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: at}
	r.UseNumber()
	d, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := r.Token(); !errors.Is(err, io.EOF) {
		return nil, r.origin().Errorf("not valid JSON: something follows its end")
	}
	return d, nil
}

type jsonReader struct {
	*json.Decoder
	text []byte
	// at is the line of the offset counted.
	at      tree.Origin
	counted int64
	values  int
}

// origin returns the line that the decoder has reached.
func (r *jsonReader) origin() tree.Origin {
	r.at.Line += bytes.Count(r.text[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()
	return r.at
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.Token()
	if err != nil { // its message would quote the text
		return nil, r.origin().Errorf("not valid JSON; check the quotes and brackets, and that it has no comment or trailing comma")
	}
	return token, nil
}

func (r *jsonReader) value(depth int) (*tree.Node, error) {
	token, err := r.next()
	d := &tree.Node{Origin: r.origin()}
	r.values++
	if r.values > maxValues {
		return d, d.Origin.Errorf("%w", errTooManyValues)
	}
	switch v := token.(type) {
	case string:
		d.Kind = tree.String
		d.Text = v
	case json.Number:
		d.Kind = tree.Number
		d.Text = v.String()
	case bool:
		d.Kind = tree.Bool
		d.Text = strconv.FormatBool(v)
	case json.Delim:
		d.Kind = tree.List
		if v == '{' {
			d.Kind = tree.Map
		}
		err = r.items(d, depth+1)
	}
	return d, err
}

// items reads what a list or a map holds, and its closing bracket.
func (r *jsonReader) items(d *tree.Node, depth int) error {
	if depth > maxDepth {
		return d.Origin.Errorf("%w", errTooDeep)
	}
	lines := map[string]int{}
	for r.More() {
		item, err := r.value(depth)
		if err == nil && d.Kind == tree.Map {
			item, err = r.valueOf(item, depth, lines)
		}
		if err != nil {
			return err
		}
		d.Items = append(d.Items, item)
	}
	_, err := r.next()
	return err
}

// valueOf reads the value that follows a key. Lines holds the map's keys so far.
func (r *jsonReader) valueOf(key *tree.Node, depth int, lines map[string]int) (*tree.Node, error) {
	if first, repeated := lines[key.Text]; repeated {
		return nil, key.Origin.Errorf(repeatedKey, key.Text, first)
	}
	lines[key.Text] = key.Origin.Line
	item, err := r.value(depth)
	item.Key = key.Text
	item.Origin = key.Origin
	return item, err
}
