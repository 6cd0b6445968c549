package ssm

import "bytes"

// mostHeld bounds the memory of messages that have come early.
const mostHeld = 4 << 20

// An inbox puts the agent's messages in order.
type inbox struct {
	expected int64
	held     map[int64]message
	size     int
}

// accept reports whether a message is now safe to acknowledge. One that came before is
// acknowledged again, or a lost acknowledgement would hold up all of the agent's later resends.
func (in *inbox) accept(m message) bool {
	if _, repeated := in.held[m.sequence]; repeated || m.sequence < in.expected {
		return true
	}
	if m.sequence > in.expected && in.size >= mostHeld {
		return false
	}
	if in.held == nil {
		in.held = map[int64]message{}
	}
	m.payload = bytes.Clone(m.payload)
	in.held[m.sequence] = m
	in.size = in.size + headerSize + len(m.payload)
	return true
}

// next returns the message that follows the last one that it returned, if that has come.
func (in *inbox) next() (message, bool) {
	m, ok := in.held[in.expected]
	if ok {
		delete(in.held, in.expected)
		in.expected = in.expected + 1
		in.size = in.size - headerSize - len(m.payload)
	}
	return m, ok
}
