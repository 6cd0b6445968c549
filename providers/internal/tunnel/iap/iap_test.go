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
		for _, joined := range []bool{false, true} {
			s := sending("12345")
			_ = s.receive(frame, joined, io.Discard)
			if s.confirmed+uint64(s.kept.Len()) != 5 {
				t.Errorf("%x left %d bytes confirmed and %d kept", b, s.confirmed, s.kept.Len())
			}
		}
	})
}

// sending returns a session that has sent text, none of which is confirmed.
func sending(text string) *session {
	s := &session{id: "id", sent: uint64(len(text))}
	s.kept.WriteString(text)
	return s
}

func TestACountMayFallInsideAFrameButNotGoBackOrBeyond(t *testing.T) {
	s := sending("12345")
	err := s.confirm(2, true)
	if again, _ := s.next(nil, false); err != nil || !bytes.Equal(again, frame{tag: tagData, data: []byte("345")}.appendTo(nil)) {
		t.Errorf("got %q, %v", again, err)
	}
	if s.confirm(1, false) == nil || s.confirm(6, false) == nil {
		t.Error("an impossible count was believed")
	}
}

func TestLittleDataIsAcknowledgedLate(t *testing.T) {
	s := sending("")
	_ = s.receive(frame{tag: tagData, data: []byte("abc")}, true, io.Discard)
	soon, _ := s.next(nil, false)
	late, _ := s.next(nil, true)
	if len(soon) > 0 || !bytes.Equal(late, frame{tag: tagAck, count: 3}.appendTo(nil)) {
		t.Errorf("got %x and then %x", soon, late)
	}
}
