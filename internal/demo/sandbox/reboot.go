package sandbox

import (
	"crypto/rand"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/simulated"
)

// A boot is the time between two simulated reboots.
type boot struct {
	id   string
	upAt time.Time
}

// serveRequests answers the requests that replace the reboot stage, and refuses all others.
func (h *Host) serveRequests(requests <-chan *ssh.Request) {
	for r := range requests {
		switch r.Type {
		case simulated.BootIDRequest:
			_ = r.Reply(true, []byte(h.boot.Load().id))
		case simulated.RebootRequest:
			h.Reboots.Add(1)
			h.boot.Store(&boot{id: rand.Text(), upAt: time.Now().Add(h.Downtime)})
			h.Drop()
		default:
			_ = r.Reply(false, nil)
		}
	}
}
