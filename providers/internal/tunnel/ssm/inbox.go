package ssm

import "bytes"

// maxPendingBytes limits the memory used by messages that have arrived out of order.
const maxPendingBytes = 4 << 20

// An inbox puts the agent's messages in order.
type inbox struct {
	// nextSequence is the sequence number of the next message to deliver.
	nextSequence int64
	// pending holds the accepted messages that have not been delivered, by sequence number.
	pending      map[int64]message
	pendingBytes int
}

// accept stores a message, and reports whether to acknowledge it. A duplicate is acknowledged again: the agent resends
// only its oldest unacknowledged message, so one lost acknowledgement would otherwise block all its later resends.
func (in *inbox) accept(m message) bool {
	if _, isPending := in.pending[m.sequence]; isPending || m.sequence < in.nextSequence {
		return true
	}
	if m.sequence > in.nextSequence && in.pendingBytes >= maxPendingBytes {
		return false
	}
	if in.pending == nil {
		in.pending = map[int64]message{}
	}
	m.payload = bytes.Clone(m.payload)
	in.pending[m.sequence] = m
	in.pendingBytes += headerSize + len(m.payload)
	return true
}

// next removes and returns the next message in sequence. It reports false if that message has not arrived.
func (in *inbox) next() (message, bool) {
	m, ok := in.pending[in.nextSequence]
	if ok {
		delete(in.pending, in.nextSequence)
		in.nextSequence++
		in.pendingBytes -= headerSize + len(m.payload)
	}
	return m, ok
}
