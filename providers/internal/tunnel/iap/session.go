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
	// window bounds what is kept in case it must be sent again.
	window = 2 << 20
	// As gcloud does, the client acknowledges when so much is outstanding, or after so long.
	ackAfter = 32 << 10
	ackDelay = 2 * time.Second
)

// A session is the state of a tunnel that outlasts its sockets. Counts are of data bytes since it began.
type session struct {
	Options
	id    string
	ready chan struct{}
	// work wakes the sender, and room wakes take.
	work, room tunnel.Signal

	mu sync.Mutex
	// kept holds the bytes that the relay has not yet acknowledged. Confirmed counts the bytes
	// that it has acknowledged, and sent those that have been sent to it.
	kept            bytes.Buffer
	confirmed, sent uint64
	// received counts the bytes that have come from the relay, and told those of them that have been acknowledged.
	received, told uint64
	userClosed     bool
}

// take keeps what the user writes, for as long as there is room.
func (s *session) take(ctx context.Context, local io.Reader) {
	for buf := make([]byte, 4*largestData); ; {
		n, err := local.Read(buf)
		s.mu.Lock()
		s.kept.Write(buf[:n])
		s.userClosed = err != nil
		s.mu.Unlock()
		s.work.Raise()
		if err != nil {
			return
		}
		for s.full() {
			select {
			case <-s.room:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *session) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept.Len() >= window
}

// carry reads one socket until it ends. Joined says whether the relay took it into the session.
func (s *session) carry(ctx context.Context, socket *tunnel.Socket, local io.Writer) (joined bool, _ error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, socket.Cut)
	unanswered := time.AfterFunc(time.Minute, socket.Cut)
	defer unanswered.Stop()
	for {
		message, _, closed := socket.Read()
		if closed != nil {
			return joined, closed
		}
		f, err := parseFrame(message)
		if err == nil {
			err = s.receive(f, joined, local)
		}
		if err != nil {
			return joined, err
		}
		if !joined && (f.tag == tagConnected || f.tag == tagReconnected) {
			joined = true
			_ = unanswered.Stop()
			sender.Go(func() { s.send(ctx, socket) })
		}
	}
}

func (s *session) receive(f frame, joined bool, local io.Writer) error {
	switch {
	case f.tag == tagConnected && s.id == "" && len(f.data) > 0:
		s.id = string(f.data)
		close(s.ready)
	case f.tag == tagReconnected && s.id != "" && !joined, f.tag == tagAck && joined:
		return s.confirm(f.count, !joined)
	case f.tag == tagData && joined:
		s.mu.Lock()
		s.received += uint64(len(f.data))
		s.mu.Unlock()
		s.work.Raise()
		if len(f.data) > 0 {
			_, _ = local.Write(f.data) // it fails once the user has closed the tunnel, and send then ends it
		}
	case slices.Contains([]uint16{tagConnected, tagReconnected, tagData, tagAck}, f.tag):
		return fmt.Errorf("IAP sent a frame with tag %d out of order", f.tag)
	}
	return nil
}

// confirm lets go of what the relay has. With rewind, the rest is sent again.
func (s *session) confirm(count uint64, rewind bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count < s.confirmed || count > s.sent {
		return fmt.Errorf("IAP says that it has %d bytes, where it had %d and was sent %d", count, s.confirmed, s.sent)
	}
	s.kept.Next(int(count - s.confirmed))
	s.confirmed = count
	if rewind {
		s.sent = count
	}
	s.room.Raise()
	return nil
}

// confirmAll returns the count of all that has arrived, for the caller to tell the relay.
func (s *session) confirmAll() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.told = s.received
	return s.told
}

// send writes to one socket. Acknowledgements go first, so that they are not held up by a full window.
func (s *session) send(ctx context.Context, socket *tunnel.Socket) {
	ticks := time.Tick(ackDelay)
	late := false
	for buf := []byte(nil); ; {
		var done bool
		buf, done = s.next(buf[:0], late)
		late = false
		switch {
		case len(buf) > 0 && socket.Write(buf):
			continue
		case len(buf) > 0:
			return
		case done:
			socket.Close(ctx)
			return
		}
		select {
		case <-s.work:
		case <-ticks:
			late = true
		case <-ctx.Done():
			return
		}
	}
}

// next appends the frame that is due, if one is. Done is set once no more data will come.
func (s *session) next(buf []byte, late bool) (_ []byte, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if outstanding := s.received - s.told; outstanding > ackAfter || late && outstanding > 0 {
		s.told = s.received
		return frame{tag: tagAck, count: s.told}.appendTo(buf), false
	}
	unsent := s.kept.Bytes()[s.sent-s.confirmed:]
	if len(unsent) == 0 {
		return buf, s.userClosed
	}
	data := unsent[:min(len(unsent), largestData)]
	s.sent += uint64(len(data))
	return frame{tag: tagData, data: data}.appendTo(buf), false
}
