package link

import (
	"bytes"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A Preamble holds the text that comes before an SSH server's version line, such as the reason for a refusal.
type Preamble struct {
	capped.Message
	// Ended is set once the version line has begun.
	Ended atomic.Bool
}

// Observe takes the next bytes of the stream.
func (p *Preamble) Observe(b []byte) {
	if len(b) == 0 || p.Ended.Load() {
		return
	}
	before, _, found := bytes.Cut(b, []byte("SSH-"))
	_, _ = p.Write(before)
	// x/crypto/ssh reads the version line a byte at a time, so "SSH-" may arrive in pieces.
	p.Ended.Store(found || p.CutSuffix("SSH-"))
}
