// Package yamlfile is the one place where files that users write become data.
//
// It reads YAML as Salt does (version 1.1's booleans, merge keys, no repeated key), keeps each value's spelling and
// line, and enforces the size limits. Its errors name the line. They quote a value only if it should be a fixed word or
// a duration, since any other may be a secret.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads a YAML file of at most MaxSize. An empty file gives nil.
func Load(path string) (*tree.Node, error) { return LoadTagged(path, nil) }

// Tags are the YAML tags, such as "!env", that a kind of file may have. Each is given its value as a string, to change.
type Tags map[string]func(*tree.Node) error

// LoadTagged is Load for a file that may have tags.
func LoadTagged(path string, tags Tags) (*tree.Node, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return converter{name: path, limit: MaxSize, tags: tags}.parse(text)
}

// ReadFile returns the text of a file of at most MaxSize.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadText(path, f, MaxSize)
}

// ReadText reads at most limit bytes and returns them as UTF-8 with no byte-order mark.
func ReadText(name string, r io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s: the file is past the limit of %d MiB", name, limit>>20)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

// Parse reads the one document in text. An empty one gives nil.
func Parse(name string, text []byte, limit int) (*tree.Node, error) {
	return converter{name: name, limit: limit}.parse(text)
}

// ParseWord reads a value from a command line. It is text as it was typed, unless it is
// a number or a boolean, or starts with a bracket or a quote. Only then is it YAML.
func ParseWord(name, word string) (*tree.Node, error) {
	if word != "" && strings.ContainsAny(word[:1], `[{"'`) {
		return Parse(name, []byte(word), MaxSize)
	}
	d := &tree.Node{Kind: scalarKind(&yaml.Node{Kind: yaml.ScalarNode, Value: word}), Text: word, Origin: tree.Origin{File: name}}
	if d.Kind == tree.Null {
		d.Kind = tree.String
	}
	return d, nil
}

func (c converter) parse(text []byte) (*tree.Node, error) {
	if isTooDense(text) {
		return nil, fmt.Errorf("%s: %w", c.name, errTooManyValues)
	}
	documents, err := parseDocuments(text)
	switch {
	case err != nil:
		return nil, syntaxError(c.name, text, err)
	case len(documents) == 0:
		return nil, nil
	case len(documents) > 1:
		return nil, tree.Origin{File: c.name, Line: documents[1].Line}.Errorf("a second YAML document starts here; remove the --- line, or split the file")
	}
	c.extents = map[*yaml.Node]extent{}
	c.anchors = map[*yaml.Node]tree.Node{}
	root := documents[0].Content[0]
	if _, err := c.measure(root, 0); err != nil {
		return nil, err
	}
	return c.convert(root)
}

// parseDocuments returns up to two documents that hold anything.
func parseDocuments(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(documents) < 2; {
		document := new(yaml.Node)
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null":
			documents = append(documents, document)
		}
	}
	return documents, nil
}
