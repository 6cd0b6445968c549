package iap

import (
	"bytes"
	"io"
	"testing"
)

func FuzzFrames(f *testing.F) {
	f.Add([]byte{0, tagData, 0, 0, 0, 2, 'a', 'b', 'c'})
	f.Add([]byte{0, tagData, 255, 255, 255, 255, 'a'})
	f.Add([]byte{0, tagAck, 0, 0, 0, 0, 0, 0, 0, 3})
	f.Add([]byte{0, tagConnected, 0, 0, 0, 1, 's'})
	f.Fuzz(func(t *testing.T, b []byte) {
		frame, err := parseFrame(b)
		if err != nil {
			return
		}
		if (frame.tag == tagData || frame.tag == tagAck) && !bytes.HasPrefix(b, frame.appendTo(nil)) {
			t.Errorf("%x was read as %+v", b, frame)
		}
		for _, established := range []bool{false, true} {
			s := sessionThatSent("12345")
			_ = s.receive(frame, established, io.Discard)
			if s.sentAcked+uint64(s.sendBuf.Len()) != 5 {
				t.Errorf("%x left %d bytes acknowledged and %d buffered", b, s.sentAcked, s.sendBuf.Len())
			}
		}
	})
}

// sessionThatSent returns a session that has sent text, and has had no acknowledgement for it.
func sessionThatSent(text string) *session {
	s := &session{id: "id", sent: uint64(len(text))}
	s.sendBuf.WriteString(text)
	return s
}

func TestAckMayFallInsideFrameButNotOutsideUnackedRange(t *testing.T) {
	s := sessionThatSent("12345")
	if err := s.resumeFrom(2); err != nil {
		t.Fatal(err)
	}
	want := frame{tag: tagData, data: []byte("345")}.appendTo(nil)
	if resent, _ := s.appendNextFrame(nil, false); !bytes.Equal(resent, want) {
		t.Errorf("resent %q, want %q", resent, want)
	}
	for _, count := range []uint64{1, 6} {
		if s.handleAck(count) == nil {
			t.Errorf("an acknowledgement of %d bytes was accepted", count)
		}
	}
}

func TestWhenReceivedDataIsAcknowledged(t *testing.T) {
	tests := []struct {
		received int
		ackDue   bool
		want     string
	}{
		{received: 0, ackDue: true},
		{received: 3},
		{received: 3, ackDue: true, want: "\x00\x07\x00\x00\x00\x00\x00\x00\x00\x03"},
		{received: 32768},
		{received: 32769, want: "\x00\x07\x00\x00\x00\x00\x00\x00\x80\x01"},
	}
	for _, test := range tests {
		s := sessionThatSent("")
		if err := s.receive(frame{tag: tagData, data: make([]byte, test.received)}, true, io.Discard); err != nil {
			t.Fatal(err)
		}
		if got, _ := s.appendNextFrame(nil, test.ackDue); string(got) != test.want {
			t.Errorf("%d bytes, ackDue %t: got %x, want %x", test.received, test.ackDue, got, test.want)
		}
	}
}

func TestFramesOutOfOrder(t *testing.T) {
	tests := []struct {
		name        string
		frame       frame
		established bool
		wantErr     bool
	}{
		{name: "data before the handshake", frame: frame{tag: tagData}, wantErr: true},
		{name: "ack before the handshake", frame: frame{tag: tagAck}, wantErr: true},
		{name: "second session id", frame: frame{tag: tagConnected, data: []byte("x")}, wantErr: true},
		{name: "second handshake", frame: frame{tag: tagReconnected}, established: true, wantErr: true},
		{name: "first handshake", frame: frame{tag: tagReconnected}},
		{name: "unknown tag", frame: frame{tag: 99}},
	}
	for _, test := range tests {
		err := sessionThatSent("").receive(test.frame, test.established, io.Discard)
		if (err != nil) != test.wantErr {
			t.Errorf("%s: got %v, want an error: %t", test.name, err, test.wantErr)
		}
	}
}
