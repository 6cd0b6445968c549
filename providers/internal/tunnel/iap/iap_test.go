package iap

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
	"github.com/cloudroster/roster/providers/internal/tunnel/tunneltest"
)

// connectedFrame starts the session "s1".
const connectedFrame = "\x00\x01\x00\x00\x00\x02s1"

func dial(t *testing.T, scripts ...tunneltest.Script) (net.Conn, error) {
	return Dial(t.Context(), Options{
		Client:   tunnel.NewClient(new(http.Transport)),
		Relay:    tunneltest.Serve(t, scripts...),
		Project:  "acme",
		Zone:     "us-east1-b",
		Instance: "web",
		Port:     22,
		Token: func(_ context.Context, fresh bool) (string, error) {
			if fresh {
				return "fresh", nil
			}
			return "cached", nil
		},
	})
}

func TestCloseCodeBeforeHandshake(t *testing.T) {
	tests := []struct {
		code     int
		wantKind error
		wantHint string
	}{
		{code: 4000, wantKind: providers.ErrTransient},
		{code: 4003, wantHint: "firewall rule"},
		{code: 4033, wantKind: providers.ErrDenied, wantHint: "iap.tunnelInstances.accessViaIAP"},
		{code: 4047, wantHint: "instance is running"},
		{code: 4999},
	}
	for _, test := range tests {
		_, err := dial(t, func(p *tunneltest.Peer) { p.Close(test.code, "") })
		e, ok := errors.AsType[*providers.Error](err)
		if !ok || !errors.Is(e.Kind, test.wantKind) || !strings.Contains(e.Hint, test.wantHint) {
			t.Errorf("code %d: got %#v, want the kind %v and the hint %q", test.code, err, test.wantKind, test.wantHint)
		}
	}
}

func TestResumeLosesNoData(t *testing.T) {
	first := func(p *tunneltest.Peer) {
		want := "/v4/connect?instance=web&interface=nic0&newWebsocket=True&port=22&project=acme&zone=us-east1-b"
		if got := p.Request.RequestURI; got != want {
			t.Errorf("connected to %s, want %s", got, want)
		}
		p.Write([]byte(connectedFrame))
		p.Read() // "hello"
		p.Write([]byte("\x00\x04\x00\x00\x00\x03abc"))
		p.Close(codeReauthenticate, "")
	}
	second := func(p *tunneltest.Peer) {
		want := "/v4/reconnect?ack=3&newWebsocket=True&sid=s1&zone=us-east1-b"
		if got := p.Request.RequestURI; got != want {
			t.Errorf("reconnected to %s, want %s", got, want)
		}
		if got := p.Request.Header.Get("Authorization"); got != "Bearer fresh" {
			t.Errorf("reconnected with %q, want a fresh token", got)
		}
		p.Write([]byte("\x00\x02\x00\x00\x00\x00\x00\x00\x00\x02")) // only "he" arrived
		if got, want := string(p.Read()), "\x00\x04\x00\x00\x00\x03llo"; got != want {
			t.Errorf("the client resent %q, want %q", got, want)
		}
		p.Write([]byte("\x00\x04\x00\x00\x00\x03def"))
		p.Close(codeReadFailed, "")
	}
	conn, err := dial(t, first, second)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "hello"); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); string(got) != "abcdef" || err != nil {
		t.Errorf("read %q, %v; want abcdef", got, err)
	}
}

func TestDeniedReconnectIsNotRetried(t *testing.T) {
	conn, err := dial(t, func(p *tunneltest.Peer) {
		p.Write([]byte(connectedFrame))
		p.Read()
	})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "hello"); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(conn); !errors.Is(err, providers.ErrDenied) {
		t.Errorf("got %v, want a denial", err)
	}
}
