package job

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReadScript(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	for saved, want := range map[string]string{
		"#!/bin/sh\nls\n":           "#!/bin/sh\nls\n",
		"\ufeff#!/bin/sh\r\nls\r\n": "#!/bin/sh\nls\n",
		"#!/bin/sh\ntr -d '\r\n'\n": "#!/bin/sh\ntr -d '\r\n'\n",
		" \n":                       "",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadScript(path); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
