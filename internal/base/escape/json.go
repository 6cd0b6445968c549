package escape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// JSON encodes v on one line. It also escapes the control characters that
// encoding/json lets through, since JSON is often printed on a terminal.
func JSON(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	encoded := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if !bytes.ContainsFunc(encoded, IsControl) {
		return encoded, nil
	}
	var out []byte
	for _, r := range string(encoded) {
		if IsControl(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	return out, nil
}

// TextOrBytes returns b as a string if it is valid UTF-8, which a JSON string requires.
// Otherwise it returns b as bytes, which JSON encodes in base64. The other result is nil.
func TextOrBytes(b []byte) (*string, []byte) {
	if utf8.Valid(b) {
		return new(string(b)), nil
	}
	return nil, b
}

// WriteJSON writes v as one line of JSON.
func WriteJSON(w io.Writer, v any) error {
	line, err := JSON(v)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}
