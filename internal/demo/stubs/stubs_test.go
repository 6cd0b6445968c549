package stubs

import (
	"os"
	"path/filepath"
	"testing"
)

// The test reads the stubs and does not run them, so that a mistake in it cannot run a real reboot.
func TestWriteCreatesExecutableStubs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing", "bin")
	if err := Write(dir); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"reboot", "shutdown", "systemctl", "apt-get", "dnf", "apk"} {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode()&0o100 == 0 {
			t.Errorf("%s has the mode %v, so a search of PATH would skip it", name, info.Mode())
		}
		if content, err := os.ReadFile(path); err != nil || string(content) != Script {
			t.Errorf("%s holds %q, %v; want Script", name, content, err)
		}
	}
}
