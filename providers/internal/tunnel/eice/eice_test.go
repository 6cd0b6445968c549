package eice

import (
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
	"github.com/cloudroster/roster/providers/internal/tunnel/tunneltest"
)

func dial(t *testing.T, script tunneltest.Script) net.Conn {
	t.Helper()
	conn, err := Dial(t.Context(), tunnel.NewClient(new(http.Transport)), tunneltest.Serve(t, script))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestHowTheTunnelEnds(t *testing.T) {
	tests := []struct {
		name string
		end  tunneltest.Script
		// wantErr is part of the error's text, or "" for a normal end.
		wantErr   string
		transient bool
	}{
		{
			name: "normal close",
			end:  func(p *tunneltest.Peer) { p.Close(1000, "") },
		},
		{
			name:    "normal code with a failure as its reason",
			end:     func(p *tunneltest.Peer) { p.Close(1000, "Unable to connect to target") },
			wantErr: "check that sshd is up",
		},
		{
			name:    "error code",
			end:     func(p *tunneltest.Peer) { p.Close(1011, "The specified RemotePort is not valid") },
			wantErr: "only ports 22 and 3389",
		},
		{
			name:    "text message",
			end:     func(p *tunneltest.Peer) { p.WriteText("hello") },
			wantErr: "sent text",
		},
		{
			name:      "dropped connection",
			end:       func(*tunneltest.Peer) {},
			wantErr:   "was lost",
			transient: true,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := io.ReadAll(dial(t, func(p *tunneltest.Peer) {
				p.Write([]byte("data"))
				test.end(p)
			}))
			if string(got) != "data" {
				t.Errorf("read %q, want data", got)
			}
			if test.wantErr == "" && err != nil {
				t.Errorf("got %v, want no error", err)
			}
			if test.wantErr != "" && (err == nil || !strings.Contains(err.Error(), test.wantErr)) {
				t.Errorf("got %v, want an error with %q", err, test.wantErr)
			}
			if transient := errors.Is(err, providers.ErrTransient); transient != test.transient {
				t.Errorf("transient = %t, want %t", transient, test.transient)
			}
		})
	}
}

func TestLargeWriteIsSplitIntoMessages(t *testing.T) {
	received := make(chan []int, 1)
	conn := dial(t, func(p *tunneltest.Peer) {
		var sizes []int
		for message := p.Read(); message != nil; message = p.Read() {
			sizes = append(sizes, len(message))
		}
		received <- sizes
	})
	if _, err := conn.Write(make([]byte, 140_000)); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if got, want := <-received, []int{65_000, 65_000, 10_000}; !slices.Equal(got, want) {
		t.Errorf("got messages of %v bytes, want %v", got, want)
	}
}

func TestDeniedUpgradeNamesThePermission(t *testing.T) {
	_, err := Dial(t.Context(), tunnel.NewClient(new(http.Transport)), tunneltest.Serve(t))
	if !errors.Is(err, providers.ErrDenied) || !strings.Contains(err.Error(), "ec2-instance-connect:OpenTunnel") {
		t.Errorf("got %v", err)
	}
}
