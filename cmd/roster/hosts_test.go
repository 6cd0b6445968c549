package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cloudroster/roster/internal/testkit/interop"
)

// A kindOfHost is one row of the table that the conformance suite runs over.
type kindOfHost struct {
	interop.Host
	// user is who logs in; "" is alice.
	user string
	// forced passes every command through a wrapper, as a key's command= or ForceCommand does.
	forced bool
}

var kindsOfHost = map[string]kindOfHost{
	"openssh":       {},
	"one-session":   {Host: interop.Host{Config: []string{"MaxSessions 1"}}},
	"forced":        {forced: true},
	"dropbear":      {Host: interop.Host{Server: "dropbear"}},
	"newest":        {Host: interop.Host{Server: "openssh-newest"}},
	"8.7":           {Host: interop.Host{Server: "openssh-8.7"}},
	"bash":          {Host: interop.Host{Shell: "bash", Talkative: true}},
	"zsh":           {Host: interop.Host{Shell: "zsh", Talkative: true}},
	"tcsh":          {Host: interop.Host{Shell: "tcsh", Talkative: true}},
	"fish":          {Host: interop.Host{Shell: "fish", Talkative: true}},
	"busybox":       {Host: interop.Host{Shell: "busybox", Server: "dropbear", Become: "doas"}},
	"sudo-password": {user: "bob"},
	"sudo-rs":       {Host: interop.Host{Become: "sudo-rs"}, user: "bob"},
	"doas":          {Host: interop.Host{Become: "doas"}},
	"root":          {Host: interop.Host{Become: "none"}, user: "root"},
	"all-at-once": {Host: interop.Host{Server: "openssh-newest", Config: []string{"MaxSessions 1"}, Shell: "tcsh",
		Talkative: true}, user: "bob"},
}

const forcedWrapper = `ForceCommand case $SSH_ORIGINAL_COMMAND in internal-sftp*) exec /usr/lib/openssh/sftp-server;; esac; exec sh -c "$SSH_ORIGINAL_COMMAND"`

// TestHosts runs one suite against every kind of host. The suite's conditions are
// the names of the kinds, and its host is "box", whose user's home is $THERE.
func TestHosts(t *testing.T) {
	for name, kind := range kindsOfHost {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir: "../../testdata/hosts", Cmds: commands,
				Setup:     func(env *testscript.Env) error { return cmp.Or(setUp(env), kind.setUp(env)) },
				Condition: func(condition string) (bool, error) { return isKind(name, condition) },
			})
		})
	}
}

func isKind(name, condition string) (bool, error) {
	if _, known := kindsOfHost[condition]; !known {
		return false, fmt.Errorf("%q is no kind of host", condition)
	}
	return condition == name, nil
}

func (k kindOfHost) setUp(env *testscript.Env) error {
	w := env.Values["world"].(*world)
	user := cmp.Or(k.user, "alice")
	if k.forced {
		k.Config = []string{forcedWrapper}
	}
	s := k.Start(w, w.key.Authorized())
	env.Vars = append(env.Vars, "BOX="+s.Dir, "THERE="+s.Path("home/"+user), "LOGIN="+user)
	settings := fmt.Sprintf("host: 127.0.0.1, ssh_port: %d, ssh_username: %s, private_key: ../key", s.Port, user)
	if user == "bob" {
		settings += ", ssh_password: " + interop.Password
	}
	if k.Become == "doas" {
		settings += ", become: doas"
	}
	return os.WriteFile(filepath.Join(env.WorkDir, "conf/config.yaml"), []byte("hosts:\n  box: {"+settings+"}\n"), 0o600)
}
