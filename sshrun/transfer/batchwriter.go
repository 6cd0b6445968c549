package transfer

import (
	"io"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// A batchWriter combines the writes that arrive while an earlier write is being sent. Thousands of small
// SFTP requests then cost a few SSH packets and system calls in total, instead of two for each request.
type batchWriter struct {
	to io.WriteCloser

	mu sync.Mutex
	// drained is signaled when pending has been emptied, or sending has failed.
	drained sync.Cond
	pending []byte
	// recycled is the buffer of the previous batch, which is reused for the next.
	recycled []byte
	flushing bool
	err      error
}

// batchDelay is how long a short write waits for more writes. It is small compared with any real round trip.
const batchDelay = 500 * time.Microsecond

func newBatchWriter(to io.WriteCloser) *batchWriter {
	w := &batchWriter{to: to}
	w.drained.L = &w.mu
	return w
}

// Write returns before b is sent, so a failure to send b is reported by a later call.
func (w *batchWriter) Write(b []byte) (int, error) {
	const maxPending = 4 * packetSize
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && len(w.pending) > maxPending {
		w.drained.Wait()
	}
	if w.err != nil {
		// w.err is io.EOF, which the sftp package would mistake for the end of a file or of a folder listing.
		return 0, sftp.ErrSSHFxConnectionLost
	}
	w.pending = append(w.pending, b...)
	if !w.flushing {
		w.flushing = true
		go w.flush()
	}
	return len(b), nil
}

// flush sends batches until nothing is pending. It need not report an error at once: a write fails only when the
// session has ended, which also fails every call that is waiting for a reply.
func (w *batchWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && len(w.pending) > 0 {
		if len(w.pending) < packetSize {
			w.mu.Unlock()
			time.Sleep(batchDelay)
			w.mu.Lock()
		}
		batch := w.pending
		w.pending = w.recycled[:0]
		w.drained.Broadcast()
		w.mu.Unlock()
		_, err := w.to.Write(batch)
		w.mu.Lock()
		w.recycled = batch
		w.err = err
	}
	w.flushing = false
	w.drained.Broadcast()
}

func (w *batchWriter) Close() error { return w.to.Close() }
