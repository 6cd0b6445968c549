package link

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeStream reads from a string, and counts the calls of Close.
type fakeStream struct {
	io.Reader
	writeErr error
	closes   int
}

func (s *fakeStream) Write(b []byte) (int, error) { return len(b), s.writeErr }

func (s *fakeStream) CloseWrite() error { return nil }

func (s *fakeStream) Close() error {
	s.closes++
	return nil
}

func TestState(t *testing.T) {
	type state struct{ active, broken, endReported bool }
	read := func(l *Link) { _, _ = l.Read(make([]byte, 1)) }
	write := func(l *Link) { _, _ = l.Write([]byte("x")) }
	tests := []struct {
		name     string
		input    string
		writeErr error
		use      func(*Link)
		want     state
	}{
		{name: "read", input: "x", use: read, want: state{active: true}},
		{name: "end of stream", use: read, want: state{broken: true, endReported: true}},
		{name: "write", use: write},
		{name: "failed write", writeErr: errors.New("reset"), use: write, want: state{broken: true}},
		{name: "close", use: func(l *Link) { l.Close() }, want: state{broken: true, endReported: true}},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			l := New(&fakeStream{Reader: strings.NewReader(test.input), writeErr: test.writeErr}, func() {})
			test.use(l)
			got := state{active: l.TakeActivity(), broken: l.Broken(), endReported: l.EndReported()}
			if got != test.want {
				t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
			}
			if l.TakeActivity() {
				t.Errorf("%s: the same activity was reported twice", test.name)
			}
		})
	}
}

// The delay lets x/crypto/ssh handle the last messages of a server that hangs up at once.
func TestTheEndIsReportedAfterTheLinkBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(&fakeStream{Reader: strings.NewReader("")}, func() {})
		result := make(chan error)
		go func() {
			_, err := l.Read(make([]byte, 1))
			result <- err
		}()
		synctest.Wait()
		if !l.Broken() || l.EndReported() {
			t.Errorf("during Read, Broken is %t and EndReported is %t", l.Broken(), l.EndReported())
		}
		if err := <-result; !errors.Is(err, io.EOF) || !l.EndReported() {
			t.Errorf("Read returned %v, and EndReported is %t", err, l.EndReported())
		}
	})
}

func TestCloseTakesEffectOnce(t *testing.T) {
	stream := new(fakeStream)
	callbacks := 0
	l := New(stream, func() { callbacks++ })
	l.Close()
	l.Close()
	if stream.closes != 1 || callbacks != 1 {
		t.Errorf("the stream was closed %d times, with %d callbacks", stream.closes, callbacks)
	}
}

func TestSilentFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(&fakeStream{Reader: strings.NewReader("x")}, func() {})
		for _, want := range []time.Duration{time.Minute, 2 * time.Minute} { // the second read brings nothing
			_, _ = l.Read(make([]byte, 1))
			time.Sleep(time.Minute)
			if got := l.SilentFor().Truncate(time.Second); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
