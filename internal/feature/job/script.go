package job

import (
	"bytes"
	"fmt"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// ReadScript reads a script. It removes the byte-order mark and CRLF line endings that a Windows editor adds,
// because no shell would run such a script.
func ReadScript(path string) ([]byte, error) {
	script, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(script)) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	firstLine, _, _ := bytes.Cut(script, []byte("\n"))
	if bytes.HasSuffix(firstLine, []byte("\r")) {
		script = bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	}
	return script, nil
}
