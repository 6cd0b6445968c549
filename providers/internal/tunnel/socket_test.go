package tunnel

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestAPingDoesNotEndASocketThatIsBusyWriting(t *testing.T) {
	var raw net.Conn
	relay := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, _ = conn.Reader(t.Context()) // the client's write has begun, and is read no further
		const ping, message = "\x89\x00", "\x82\x02hi"
		_, _ = raw.Write([]byte(ping + message))
		<-t.Context().Done()
	}))
	relay.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		raw = conn
		return ctx
	}
	relay.Start()
	defer relay.Close()

	s, err := Dial(t.Context(), NewClient(new(http.Transport)), relay.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Cut()
	go s.Write(make([]byte, 64<<20))
	if message, _, closed := s.Read(); string(message) != "hi" {
		t.Errorf("got %q, %v", message, closed)
	}
}

func TestAMessagePastTheLimitEndsTheSocket(t *testing.T) {
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		err = conn.Write(t.Context(), websocket.MessageBinary, make([]byte, largestMessage))
		endless, _ := conn.Writer(t.Context(), websocket.MessageBinary)
		for err == nil {
			_, err = endless.Write(make([]byte, 64<<10))
		}
	}))
	defer relay.Close()
	s, err := Dial(t.Context(), NewClient(new(http.Transport)), relay.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Cut()
	if message, _, closed := s.Read(); len(message) != largestMessage {
		t.Fatalf("got %d bytes, %v", len(message), closed)
	}
	if message, _, closed := s.Read(); len(message) > 0 || !strings.Contains(fmt.Sprint(closed), "limit") {
		t.Errorf("got %d bytes, %v", len(message), closed)
	}
}
