package text

import (
	"bytes"
	"encoding/json"
	"fmt"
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
	rest := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if !bytes.ContainsFunc(rest, Control) {
		return rest, nil
	}
	var out []byte
	for _, r := range string(rest) {
		if Control(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	return out, nil
}
