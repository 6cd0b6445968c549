package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/demo/stubs"
	"github.com/cloudroster/roster/internal/testkit/interop"
)

// TestHostsCannotChangeThisMachine reads what each dangerous name leads to on a host. It runs none of them.
func TestHostsCannotChangeThisMachine(t *testing.T) {
	t.Parallel()
	read := `for name in ` + strings.Join(stubs.Programs, " ") + `; do cat "$(command -v $name)"; done`
	want := strings.Repeat(stubs.Script, len(stubs.Programs))
	for _, kind := range []string{"in-process", "openssh", "dropbear"} {
		t.Run(kind, func(t *testing.T) {
			work, _, key, command := startWorld(t)
			output := func(args ...string) string {
				out, err := command(append([]string{"ssh", "box"}, args...)...).Output()
				must(t, err)
				return string(out)
			}
			port := startHostOfKind(t, kind, key)
			config := fmt.Sprintf("hosts: {box: {host: 127.0.0.1, ssh_port: %d, ssh_username: root, private_key: ../key}}", port)
			must(t, os.WriteFile(work+"/conf/config.yaml", []byte(config), 0o600))

			if got := output(read); got != want {
				t.Errorf("not every program is a stub:\n%.500q", got)
			}
			own, err := os.Readlink("/proc/self/ns/pid")
			if kind != "in-process" && (err != nil || strings.TrimSpace(output("readlink /proc/self/ns/pid")) == own) {
				t.Errorf("the server shares this machine's PID namespace (%v)", err)
			}
		})
	}
}

func startHostOfKind(t *testing.T, kind string, key sandbox.Key) (port int) {
	switch kind {
	case "openssh":
		return interop.StartSSHD(t, key.Authorized()).Port
	case "dropbear":
		return interop.Host{Server: "dropbear"}.Start(t, key.Authorized()).Port
	}
	h := &sandbox.Host{Dir: t.TempDir(), Authorize: key.Accept()}
	must(t, h.Start())
	t.Cleanup(h.Close)
	return h.Port()
}
