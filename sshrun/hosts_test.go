package sshrun_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun"
)

var key = sandbox.NewKey()

func start(t *testing.T, h *sandbox.Host) *sshrun.Target {
	if h.Authorize == nil {
		h.Authorize = key.Accept()
	}
	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return &sshrun.Target{
		Name: h.Name, Address: "127.0.0.1", Port: h.Port(), Users: []string{"u"}, Trust: sshrun.Trust{InstanceID: h.Name},
		Credentials: sshrun.Credentials{Keys: []sshrun.Key{{Signer: key.Signer}}},
	}
}

func newDialer(t *testing.T) *sshrun.Dialer {
	pins, err := sshrun.OpenPins(filepath.Join(t.TempDir(), "pins"))
	if err != nil {
		t.Fatal(err)
	}
	d := &sshrun.Dialer{Pins: pins, ConnectTimeout: 5 * time.Minute, KeepAlive: time.Minute}
	t.Cleanup(d.Close)
	return d
}
