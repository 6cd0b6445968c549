// Package sshtest connects a test to an in-process SSH host.
package sshtest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// Key is the user key that a host accepts, unless the host sets its own Authorize.
var Key = sandbox.NewKey()

// Start starts a host for as long as the test lasts, and returns a target that logs in to it.
func Start(t *testing.T, h *sandbox.Host) *login.Target {
	if h.Authorize == nil {
		h.Authorize = Key.Accept()
	}
	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return &login.Target{
		Name:        h.Name,
		Address:     "127.0.0.1",
		Port:        h.Port(),
		Users:       []string{"u"},
		Trust:       hostkey.Trust{InstanceID: h.Name},
		Credentials: login.Credentials{Keys: []login.Key{{Signer: Key.Signer}}},
	}
}

// NewDialer returns a dialer with no pinned host keys, and with timeouts that a slow machine does not reach.
func NewDialer(t *testing.T) *login.Dialer {
	pins, err := hostkey.OpenPins(filepath.Join(t.TempDir(), "pins"))
	if err != nil {
		t.Fatal(err)
	}
	d := &login.Dialer{Pins: pins, ConnectTimeout: 5 * time.Minute, KeepAlive: time.Minute}
	t.Cleanup(d.Close)
	return d
}

// Dial starts a host, and logs in to it.
func Dial(t *testing.T, h *sandbox.Host) *sshrun.Conn {
	conn, err := NewDialer(t).Dial(t.Context(), Start(t, h))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}
