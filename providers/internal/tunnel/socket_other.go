//go:build !linux

package tunnel

import (
	"syscall"
)

// limitRetransmission leaves the system's own limit in place.
func limitRetransmission(string, string, syscall.RawConn) error { return nil }
