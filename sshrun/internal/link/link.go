// Package link wraps the byte stream that carries one SSH connection.
package link

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Link is a stream to a host, whatever its route.
// It records whether bytes are arriving and whether it has broken, which x/crypto/ssh does not report.
type Link struct {
	Stream
	// Failure, if set, says why the stream broke, or returns nil.
	Failure func() error

	active atomic.Bool // bytes have arrived since the last call of TakeActivity
	// lastRead is the Unix time at which bytes last arrived.
	lastRead atomic.Int64
	broken   atomic.Bool
	// endReported is set once Read has returned an error to x/crypto/ssh, or the link has been closed.
	// x/crypto/ssh then ends every channel, as if the host had done so.
	endReported atomic.Bool
	closeOnce   sync.Once
	onClose     func()
	preamble    Preamble
}

// A Stream is a connection whose sending half can be closed alone.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// New returns a link that calls onClose once it has been closed.
func New(stream Stream, onClose func()) *Link { return &Link{Stream: stream, onClose: onClose} }

// Broken reports whether the link has failed or has been closed.
func (l *Link) Broken() bool { return l.broken.Load() }

// EndReported reports whether x/crypto/ssh has been told that the link has ended.
func (l *Link) EndReported() bool { return l.endReported.Load() }

// TakeActivity reports whether any bytes have arrived since the last call.
func (l *Link) TakeActivity() bool { return l.active.Swap(false) }

// SilentFor returns how long ago bytes last arrived. It uses the wall clock, which also counts the time asleep.
func (l *Link) SilentFor() time.Duration { return time.Since(time.Unix(l.lastRead.Load(), 0)) }

// SawVersion reports whether an SSH server has answered.
func (l *Link) SawVersion() bool { return l.preamble.Ended.Load() }

// Preamble returns what the server said in place of its version line, or "".
func (l *Link) Preamble() string {
	if l.SawVersion() {
		return ""
	}
	return l.preamble.String()
}

func (l *Link) Read(p []byte) (int, error) {
	n, err := l.Stream.Read(p)
	if n > 0 {
		l.active.Store(true)
		l.lastRead.Store(time.Now().Unix())
	}
	l.preamble.Observe(p[:n])
	if err != nil {
		l.broken.Store(true)
		// Some servers hang up right after a command's last message. Let those messages
		// be handled first, so that output which is complete does not look truncated.
		if !l.endReported.Load() {
			time.Sleep(50 * time.Millisecond)
		}
		l.endReported.Store(true)
	}
	return n, err
}

func (l *Link) Write(p []byte) (int, error) {
	n, err := l.Stream.Write(p)
	if err != nil {
		l.broken.Store(true)
	}
	return n, err
}

// Close unblocks every Read and Write. When it returns, any proxy program has ended.
func (l *Link) Close() error {
	l.closeOnce.Do(func() {
		l.broken.Store(true)
		l.endReported.Store(true)
		_ = l.Stream.Close()
		l.onClose()
	})
	return nil
}

// LocalAddr returns an empty address. x/crypto/ssh needs a net.Conn, but uses neither its addresses nor its deadlines.
func (*Link) LocalAddr() net.Addr { return new(net.TCPAddr) }

// RemoteAddr returns an empty address.
func (*Link) RemoteAddr() net.Addr { return new(net.TCPAddr) }

// SetDeadline is not supported.
func (*Link) SetDeadline(time.Time) error { return errors.ErrUnsupported }

// SetReadDeadline is not supported.
func (*Link) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetWriteDeadline is not supported.
func (*Link) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
