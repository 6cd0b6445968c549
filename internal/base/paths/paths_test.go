package paths

import (
	"os/user"
	"path/filepath"
	"testing"
)

func TestFrom(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", "/home/elsewhere")
	for path, want := range map[string]string{
		"":                         "",
		"/etc/key":                 "/etc/key",
		"../key":                   "/key",
		"~":                        "/home/elsewhere",
		"~/key":                    "/home/elsewhere/key",
		"~no-such-user/key":        "/conf/~no-such-user/key",
		"~" + me.Username + "/key": filepath.Join(me.HomeDir, "key"),
	} {
		if got := From("/conf", path); got != want {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}

func TestXDGIgnoresARelativeBase(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for base, want := range map[string]string{
		"/state": "/state/roster",
		"state":  "/home/me/.state/roster",
		"":       "/home/me/.state/roster",
	} {
		t.Setenv("XDG_STATE_HOME", base)
		if got := XDG("XDG_STATE_HOME", "~/.state"); got != want {
			t.Errorf("%q: got %q, want %q", base, got, want)
		}
	}
}
