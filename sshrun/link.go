package sshrun

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A link is the byte stream under one SSH connection, whatever its route. It
// records whether bytes are arriving and whether it has broken, which x/crypto/ssh does not report.
type link struct {
	Stream
	heard  atomic.Bool // bytes have arrived since the last keepalive tick
	broken atomic.Bool
	// cut is set once x/crypto/ssh is told that the link has ended. It then ends every stream, as if the host had done so.
	cut    atomic.Bool
	once   sync.Once
	closed func()
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Stream.Read(p)
	if n > 0 {
		l.heard.Store(true)
	}
	if err != nil {
		l.broken.Store(true)
		// Some servers hang up right after a command's last message. Let those messages
		// be handled first, so that output which is complete does not look cut short.
		if !l.cut.Load() {
			time.Sleep(50 * time.Millisecond)
		}
		l.cut.Store(true)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.Stream.Write(p)
	if err != nil {
		l.broken.Store(true)
	}
	return n, err
}

// Close unblocks every Read and Write. When it returns, any proxy program has ended.
func (l *link) Close() error {
	l.once.Do(func() {
		l.broken.Store(true)
		l.cut.Store(true)
		_ = l.Stream.Close()
		l.closed()
	})
	return nil
}

// These methods make a link a net.Conn. x/crypto/ssh requires that type, but does not rely on any of them.

func (*link) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (*link) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (*link) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*link) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*link) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// A relay passes a jump host's channel through pipes. Closing a channel only
// asks the other side to close it, which a frozen jump host never does;
// closing a pipe takes effect at once.
type relay struct {
	*io.PipeReader
	*io.PipeWriter
	channel Stream
}

func newRelay(channel Stream) *relay {
	fromHost, received := io.Pipe()
	toSend, toHost := io.Pipe()
	go func() {
		_, err := io.Copy(received, channel)
		received.CloseWithError(err)
	}()
	go func() {
		_, err := io.Copy(channel, toSend)
		toSend.CloseWithError(err)
		_ = channel.CloseWrite()
	}()
	return &relay{fromHost, toHost, channel}
}

func (r *relay) CloseWrite() error { return r.PipeWriter.Close() }

func (r *relay) Close() error {
	go r.channel.Close()
	return errors.Join(r.PipeReader.Close(), r.PipeWriter.Close())
}
