package tunnel

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission detects a dead peer while data is in flight, when TCP sends no keep-alives.
// Without it, Linux retransmits to a dead peer for a quarter of an hour.
func limitRetransmission(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		// The error is ignored because the tunnel still works on a kernel that lacks this option.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadPeerTimeout.Milliseconds()))
	})
}
