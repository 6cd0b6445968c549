package iap

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/providers/internal/tunnel"
)

const (
	// sendWindow limits the unacknowledged bytes that are buffered in case they must be resent.
	sendWindow = 2 << 20
	// Like gcloud, the client sends an acknowledgement when more than ackThreshold bytes need one, or after ackDelay.
	ackThreshold = 32 << 10
	ackDelay     = 2 * time.Second
	// handshakeTimeout is how long the relay may take to accept a new socket into the session.
	handshakeTimeout = time.Minute
)

// A session is the state of a tunnel that survives a reconnect. Its counters count data bytes from the session's start.
type session struct {
	options Options
	// id is set, and ready is closed, when the relay has connected to the port.
	id    string
	ready chan struct{}
	// wakeSender tells send that a frame may be due.
	wakeSender tunnel.Signal
	// spaceFreed tells readLocal that sendBuf has shrunk.
	spaceFreed tunnel.Signal

	mu sync.Mutex
	// sendBuf holds the outgoing bytes that the relay has not acknowledged, whether or not they have been sent.
	sendBuf       bytes.Buffer
	sent          uint64 // bytes sent to the relay
	sentAcked     uint64 // sent bytes that the relay has acknowledged
	received      uint64 // bytes received from the relay
	receivedAcked uint64 // received bytes that this client has acknowledged
	localClosed   bool   // the caller has closed the tunnel
}

// readLocal copies what the caller writes into sendBuf, and pauses while the window is full.
func (s *session) readLocal(ctx context.Context, local io.Reader) {
	buf := make([]byte, 4*maxFrameData)
	for {
		n, err := local.Read(buf)
		s.mu.Lock()
		s.sendBuf.Write(buf[:n])
		s.localClosed = err != nil
		s.mu.Unlock()
		s.wakeSender.Notify()
		if err != nil {
			return
		}
		for s.windowFull() {
			select {
			case <-s.spaceFreed:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *session) windowFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sendBuf.Len() >= sendWindow
}

// serveSocket runs the session on one socket until the socket ends.
// established reports whether the relay accepted the socket into the session.
func (s *session) serveSocket(ctx context.Context, socket *tunnel.Socket, local io.Writer) (established bool, _ error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, socket.Abort)
	handshakeTimer := time.AfterFunc(handshakeTimeout, socket.Abort)
	defer handshakeTimer.Stop()
	for {
		message, _, closed := socket.Read()
		if closed != nil {
			return established, closed
		}
		f, err := parseFrame(message)
		if err != nil {
			return established, err
		}
		if err := s.receive(f, established, local); err != nil {
			return established, err
		}
		if !established && (f.tag == tagConnected || f.tag == tagReconnected) {
			established = true
			handshakeTimer.Stop()
			sender.Go(func() { s.send(ctx, socket) })
		}
	}
}

// receive handles one frame from the relay. established says whether the current socket's handshake is complete.
func (s *session) receive(f frame, established bool, local io.Writer) error {
	switch {
	case f.tag == tagConnected && s.id == "" && len(f.data) > 0:
		s.id = string(f.data)
		close(s.ready)
	case f.tag == tagReconnected && s.id != "" && !established:
		return s.resumeFrom(f.count)
	case f.tag == tagAck && established:
		return s.handleAck(f.count)
	case f.tag == tagData && established:
		s.mu.Lock()
		s.received += uint64(len(f.data))
		s.mu.Unlock()
		s.wakeSender.Notify()
		if len(f.data) > 0 {
			// This fails only after the caller has closed the tunnel, and then send closes the socket.
			_, _ = local.Write(f.data)
		}
	case slices.Contains([]uint16{tagConnected, tagReconnected, tagData, tagAck}, f.tag):
		return fmt.Errorf("IAP sent a frame with tag %d out of order", f.tag)
	}
	return nil
}

// handleAck drops buffered bytes up to count, which is how many bytes the relay has received.
func (s *session) handleAck(count uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count < s.sentAcked || count > s.sent {
		return fmt.Errorf("IAP says that it has %d bytes, where it had %d and was sent %d", count, s.sentAcked, s.sent)
	}
	s.sendBuf.Next(int(count - s.sentAcked))
	s.sentAcked = count
	s.spaceFreed.Notify()
	return nil
}

// resumeFrom is handleAck for a new socket, before send has started on it. Bytes after count were lost with the
// previous socket, so resumeFrom marks them as unsent.
func (s *session) resumeFrom(count uint64) error {
	if err := s.handleAck(count); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = count
	return nil
}

// ackAllReceived marks every received byte as acknowledged, and returns the count that the caller must send.
func (s *session) ackAllReceived() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivedAcked = s.received
	return s.receivedAcked
}

// send writes frames to one socket until a write fails, ctx ends, or the caller has closed and all data is sent.
func (s *session) send(ctx context.Context, socket *tunnel.Socket) {
	ackTicks := time.Tick(ackDelay)
	ackDue := false
	var buf []byte
	for {
		var done bool
		buf, done = s.appendNextFrame(buf[:0], ackDue)
		ackDue = false
		if len(buf) > 0 {
			if !socket.Write(buf) {
				return
			}
			continue
		}
		if done {
			socket.Close(ctx)
			return
		}
		select {
		case <-s.wakeSender:
		case <-ackTicks:
			ackDue = true
		case <-ctx.Done():
			return
		}
	}
}

// appendNextFrame appends the next frame to send, if there is one. done means that no more data will follow.
// An acknowledgement goes before data, so that it does not wait behind a full window.
func (s *session) appendNextFrame(buf []byte, ackDue bool) (_ []byte, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unacked := s.received - s.receivedAcked
	if unacked > ackThreshold || (ackDue && unacked > 0) {
		s.receivedAcked = s.received
		return frame{tag: tagAck, count: s.receivedAcked}.appendTo(buf), false
	}
	unsent := s.sendBuf.Bytes()[s.sent-s.sentAcked:]
	if len(unsent) == 0 {
		return buf, s.localClosed
	}
	data := unsent[:min(len(unsent), maxFrameData)]
	s.sent += uint64(len(data))
	return frame{tag: tagData, data: data}.appendTo(buf), false
}
