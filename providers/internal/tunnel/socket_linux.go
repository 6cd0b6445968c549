package tunnel

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitResending does for a busy connection what keep-alives do for an idle one.
// Without it, Linux resends to a dead peer for a quarter of an hour.
func limitResending(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		// The tunnel works without it, on a kernel that lacks the option.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadAfter.Milliseconds()))
	})
}
