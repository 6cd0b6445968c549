package sshrun

import (
	"context"
)

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// closeOnce closes c unless it is already closed. Calls for the same channel must not be concurrent.
func closeOnce(c chan struct{}) {
	if !isClosed(c) {
		close(c)
	}
}

// waitFor waits for c to be closed. It reports false if ctx ends first.
func waitFor(ctx context.Context, c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}
