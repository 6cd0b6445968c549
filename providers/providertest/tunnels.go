package providertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
)

// A Tunnel is one kind that a driver speaks itself.
type Tunnel struct {
	Subject
	Kind string
	// Start is the sandbox's name for the call that opens one, and Refusal its answer to a caller that may not.
	Start      string
	Refusal    sandbox.Fault
	Permission string
	// Bulk is a number of bytes that takes it a second or two.
	Bulk int
	// Resumes is set if the protocol outlasts a socket.
	Resumes bool
}

// A tunnelFixture has one instance, whose port is the test's own listener.
type tunnelFixture struct {
	Fixture
	Tunnel
	port net.Listener
}

// start also makes the test parallel.
func (k Tunnel) start(t *testing.T, relay sandbox.Relay) tunnelFixture {
	t.Parallel()
	f := k.Subject.Start(t, 1)
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		port.Close()
		if report := f.Cloud.TakeRelayReport(); len(report.Violations) > 0 || report.Open > 0 {
			t.Errorf("the relay saw %q, and has %d sessions open", report.Violations, report.Open)
		}
	})
	f.Cloud.Update(func(s *sandbox.State) {
		s.Instances[0].SSHPort = port.Addr().(*net.TCPAddr).Port
		s.Relay = relay
	})
	f.Listing = k.Start
	return tunnelFixture{f, k, port}
}

func (f tunnelFixture) dial(ctx context.Context) (net.Conn, error) {
	in := f.Fixture.Like
	in.ID = "1000"
	in.Name = "vm-1"
	tunnel, err := f.Provider.(providers.Tunneler).Tunnel(f.Kind, in, 22)
	if err != nil {
		return nil, err
	}
	return tunnel.Dial(ctx)
}

// open returns both ends of a tunnel.
func (f tunnelFixture) open() (client, server net.Conn) {
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel() // the tunnel must outlive its dial
	client, err := f.dial(ctx)
	if err == nil {
		server, err = f.port.Accept()
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

// exchange sends random bytes both ways at once.
func (f tunnelFixture) exchange(size int) {
	client, server := f.open()
	sent := make([]byte, size)
	_, _ = rand.Read(sent)
	go func() { _, _ = io.CopyN(server, server, int64(size)+1) }()
	// The vendor's SSM plugin turns a message that is one line feed into a carriage return.
	go func() { _, _ = io.Copy(client, io.MultiReader(strings.NewReader("\n"), bytes.NewReader(sent))) }()
	got := make([]byte, size+1)
	if _, err := io.ReadFull(client, got); err != nil || got[0] != '\n' || !bytes.Equal(got[1:], sent) {
		f.Errorf("other bytes came back, or %v", err)
	}
}

// failure returns the error of a dial, or else of the first read.
func (f tunnelFixture) failure() *providers.Error {
	conn, err := f.dial(f.Context())
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	e, ok := errors.AsType[*providers.Error](err)
	if !ok {
		f.Fatalf("got %v", err)
	}
	return e
}

// Run runs the suite.
func (k Tunnel) Run(t *testing.T) {
	t.Run("it is a net.Conn", func(t *testing.T) {
		f := k.start(t, sandbox.Relay{})
		nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
			client, server := f.open()
			return client, server, func() {
				_ = server.Close()
				_ = client.Close()
			}, nil
		})
	})
	t.Run("more than any window", func(t *testing.T) { k.start(t, sandbox.Relay{}).exchange(k.Bulk) })
	t.Run("a bad network", func(t *testing.T) { k.start(t, sandbox.Relay{Chaos: 0.05}).exchange(100 << 10) })
	for name, test := range tunnelCases {
		t.Run(name, func(t *testing.T) { test(k.start(t, sandbox.Relay{})) })
	}
	if k.Resumes {
		t.Run("sockets that are cut", func(t *testing.T) {
			f := k.start(t, sandbox.Relay{CutEvery: 40, Chaos: 0.01})
			f.exchange(k.Bulk / 10)
			if report := f.Cloud.TakeRelayReport(); report.Cuts < 2 || len(report.Violations) > 0 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

var tunnelCases = map[string]func(tunnelFixture){
	"the server's last words come before the end": func(f tunnelFixture) {
		client, server := f.open()
		_, _ = io.WriteString(server, "goodbye")
		server.Close()
		if got, err := io.ReadAll(client); string(got) != "goodbye" || err != nil {
			f.Errorf("got %q, %v", got, err)
		}
	},
	"and so do the client's": func(f tunnelFixture) {
		client, server := f.open()
		_, _ = io.WriteString(client, "goodbye")
		client.Close()
		if got, err := io.ReadAll(server); string(got) != "goodbye" || err != nil {
			f.Errorf("got %q, %v", got, err)
		}
	},
	"a server that reads nothing holds the writer up": func(f tunnelFixture) {
		client, _ := f.open()
		_ = client.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		if n, err := client.Write(make([]byte, 256<<20)); !errors.Is(err, os.ErrDeadlineExceeded) || n > 64<<20 {
			f.Errorf("it took %d bytes, and gave %v", n, err)
		}
	},
	"a closed port is explained": func(f tunnelFixture) {
		f.Cloud.Update(func(s *sandbox.State) { s.Instances[0].SSHPort = 0 })
		if e := f.failure(); !strings.Contains(e.Hint, "sshd") || errors.Is(e, providers.ErrTransient) {
			f.Errorf("got %v", e)
		}
	},
	"a refusal names the permission, and no secret": func(f tunnelFixture) {
		refusal := f.Refusal
		refusal.Message = "no: X-Amz-Security-Token=abcd1234"
		f.Fault(refusal, func(sandbox.Request) bool { return true })
		if e := f.failure(); !strings.Contains(e.Hint, f.Permission) || !errors.Is(e, providers.ErrDenied) || strings.Contains(e.Error(), "abcd1234") {
			f.Errorf("got %v", e)
		}
	},
	"throttling is left to the caller": func(f tunnelFixture) {
		var calls atomic.Int64
		f.Fault(sandbox.Fault{Status: http.StatusTooManyRequests, Code: "ThrottlingException"}, func(sandbox.Request) bool { return calls.Add(1) > 0 })
		if e := f.failure(); !errors.Is(e, providers.ErrThrottled) || calls.Load() != 1 {
			f.Errorf("got %v after %d calls", e, calls.Load())
		}
	},
	"a dial that is cancelled leaves nothing": func(f tunnelFixture) {
		ctx, cancel := context.WithCancel(f.Context())
		f.Cloud.Update(func(s *sandbox.State) { s.Latency = 50 * time.Millisecond })
		f.Fault(sandbox.Fault{}, func(sandbox.Request) bool { cancel(); return false })
		if _, err := f.dial(ctx); !errors.Is(err, context.Canceled) {
			f.Errorf("got %v", err)
		}
	},
}
