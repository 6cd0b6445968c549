package sandbox

import (
	"crypto/rand"
	"strings"
	"time"
)

// RebootCommand makes a Host play a reboot. No machine has such a program.
const RebootCommand = "roster-sandbox-plays-a-reboot"

// bootIDFile is the kernel's. A Host's commands really run on this machine, whose own boot id never changes.
const bootIDFile = "cat /proc/sys/kernel/random/boot_id"

// A boot is the time between two played reboots.
type boot struct {
	id   string
	upAt time.Time
}

// playsReboot reports whether a line asks for a reboot, and then plays one in place of running any of the line.
// The default command is played too, so that a slip in a test or under --demo cannot reach the real one.
func (h *Host) playsReboot(line string) bool {
	if !strings.Contains(line, RebootCommand) && !strings.Contains(line, "shutdown -r now") {
		return false
	}
	h.Reboots.Add(1)
	h.boot.Store(&boot{id: rand.Text(), upAt: time.Now().Add(h.Downtime)})
	h.Drop()
	return true
}

// withBootID makes a line read the host's played boot id where it asks for no more than that.
// A durable command goes on reading the real one, since its process does outlive a played reboot.
func (h *Host) withBootID(line string) string {
	if strings.Count(line, bootIDFile) != 1 || strings.Contains(line, ".roster-") {
		return line
	}
	return strings.Replace(line, bootIDFile, "echo "+h.boot.Load().id, 1)
}
