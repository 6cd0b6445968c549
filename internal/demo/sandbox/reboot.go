package sandbox

import (
	"crypto/rand"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/simulated"
)

// A boot describes a host since its last simulated reboot.
type boot struct {
	id string
	// downAt is when the reboot began, and upAt is when the host starts to accept connections.
	downAt, upAt time.Time
}

// IsRebooting reports whether the host is down for a simulated reboot.
func (h *Host) IsRebooting() bool { return time.Now().Before(h.boot.Load().upAt) }

// serveRequests answers the global SSH requests that simulate a reboot and a patch, and refuses all others.
func (h *Host) serveRequests(requests <-chan *ssh.Request) {
	for r := range requests {
		switch r.Type {
		case simulated.BootIDRequest:
			_ = r.Reply(true, []byte(h.boot.Load().id))
		case simulated.PatchRequest:
			_ = r.Reply(true, []byte(h.Packages.play(strings.Split(string(r.Payload), "\n"))))
		case simulated.RebootRequest:
			h.Reboots.Add(1)
			h.Packages.reboot()
			h.boot.Store(&boot{id: rand.Text(), downAt: time.Now(), upAt: time.Now().Add(h.Downtime)})
			h.Drop()
		default:
			_ = r.Reply(false, nil)
		}
	}
}
