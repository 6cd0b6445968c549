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

func TestPingDoesNotCloseSocketDuringWrite(t *testing.T) {
	var raw net.Conn
	relay := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, _ = conn.Reader(t.Context()) // wait for the client's write to begin, and leave it blocked
		const (
			ping    = "\x89\x00"
			message = "\x82\x02hi"
		)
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
	defer s.Abort()
	go s.Write(make([]byte, 64<<20))
	if message, _, closed := s.Read(); string(message) != "hi" {
		t.Errorf("got %q, %v", message, closed)
	}
}

func TestOversizedMessageClosesSocket(t *testing.T) {
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		err = conn.Write(t.Context(), websocket.MessageBinary, make([]byte, maxMessageSize))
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
	defer s.Abort()
	if message, _, closed := s.Read(); len(message) != maxMessageSize {
		t.Fatalf("got %d bytes, %v", len(message), closed)
	}
	if message, _, closed := s.Read(); len(message) > 0 || !strings.Contains(fmt.Sprint(closed), "limit") {
		t.Errorf("got %d bytes, %v", len(message), closed)
	}
}

func TestDialErrors(t *testing.T) {
	respond := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	tests := []struct {
		name    string
		handler http.HandlerFunc
		want    string
	}{
		{
			name:    "JSON body",
			handler: respond(http.StatusForbidden, `{"ErrorCode": "AccessDenied", "Message": "Not allowed."}`),
			want:    "the relay refused with HTTP 403: AccessDenied Not allowed",
		},
		{
			name:    "text body",
			handler: respond(http.StatusBadGateway, "bad\n  gateway\n"),
			want:    "the relay refused with HTTP 502: bad gateway",
		},
		{
			name:    "body that quotes the request",
			handler: respond(http.StatusForbidden, "wrong signature for X-Amz-Security-Token=hunter2"),
			want:    "the relay refused with HTTP 403: wrong signature for",
		},
		{
			name:    "redirect",
			handler: respond(http.StatusFound, ""),
			want:    "the relay refused with HTTP 302",
		},
		{
			name:    "dropped connection",
			handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			want:    "the relay cannot be reached: ",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			relay := httptest.NewServer(test.handler)
			defer relay.Close()
			_, err := Dial(t.Context(), NewClient(new(http.Transport)), relay.URL+"/?key=hunter2", nil)
			if err == nil || !strings.HasPrefix(err.Error(), test.want) {
				t.Fatalf("got %v, want an error that starts with %q", err, test.want)
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error reveals a secret: %v", err)
			}
		})
	}
}
