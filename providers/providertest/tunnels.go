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
	"github.com/cloudroster/roster/internal/testkit/relay"
	"github.com/cloudroster/roster/providers"
)

// A Tunnel describes a kind of tunnel for which the driver under test has a built-in client.
type Tunnel struct {
	Subject Subject
	Kind    string
	// OpenAction is the sandbox.Request.Action of the call that opens a tunnel.
	OpenAction string
	// Denied is the cloud's reply to a caller that lacks Permission.
	Denied     sandbox.Fault
	Permission string
	// BulkBytes is an amount of data that takes the tunnel a second or two to carry.
	BulkBytes int
	// Resumes is set if the protocol can resume a tunnel after losing its socket.
	Resumes bool
	// SilentIfClosed is set if the service says nothing about a port that is closed.
	SilentIfClosed bool
}

// A tunnelFixture has one instance. Tunnels to the instance lead to listener.
type tunnelFixture struct {
	t        *testing.T
	tunnel   Tunnel
	driver   Fixture
	listener net.Listener
}

// start marks the test as parallel, and returns a fixture whose relay behaves as given.
func (k Tunnel) start(t *testing.T, behavior relay.Behavior) tunnelFixture {
	t.Parallel()
	driver := k.Subject.Start(t, 1)
	driver.Relays.SetBehavior(behavior)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		listener.Close()
		if report := driver.Relays.TakeReport(); len(report.Violations) > 0 || report.Open > 0 {
			t.Errorf("the relay saw %q, and has %d sessions open", report.Violations, report.Open)
		}
	})
	driver.Cloud.Update(func(s *sandbox.State) { s.Instances[0].SSHPort = listener.Addr().(*net.TCPAddr).Port })
	return tunnelFixture{
		t:        t,
		tunnel:   k,
		driver:   driver,
		listener: listener,
	}
}

func (f tunnelFixture) dial(ctx context.Context) (net.Conn, error) {
	tunneler := f.driver.Provider.(providers.Tunneler)
	tunnel, err := tunneler.Tunnel(f.tunnel.Kind, f.driver.Subject.instance(0), 22)
	if err != nil {
		return nil, err
	}
	return tunnel.Dial(ctx)
}

// open returns both ends of a new tunnel.
func (f tunnelFixture) open() (client, server net.Conn) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel() // the tunnel must outlive the context of its dial
	client, err := f.dial(ctx)
	if err != nil {
		f.t.Fatal(err)
	}
	server, err = f.listener.Accept()
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

// checkEcho sends random bytes to a server that echoes them, so that data flows in both directions at once.
func (f tunnelFixture) checkEcho(size int) {
	client, server := f.open()
	sent := make([]byte, size)
	_, _ = rand.Read(sent)
	go func() { _, _ = io.CopyN(server, server, int64(size)+1) }()
	// The first write is a single line feed, which AWS's SSM plugin would turn into a carriage return.
	go func() { _, _ = io.Copy(client, io.MultiReader(strings.NewReader("\n"), bytes.NewReader(sent))) }()
	got := make([]byte, size+1)
	if _, err := io.ReadFull(client, got); err != nil {
		f.t.Errorf("reading the echo: %v", err)
	} else if got[0] != '\n' || !bytes.Equal(got[1:], sent) {
		f.t.Error("the echo differs from what was sent")
	}
}

// wantFailure returns the error from dialing a tunnel or, if the dial succeeds, from the first read.
func (f tunnelFixture) wantFailure() *providers.Error {
	conn, err := f.dial(f.t.Context())
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	e, ok := errors.AsType[*providers.Error](err)
	if !ok {
		f.t.Fatalf("got %v, want a *providers.Error", err)
	}
	return e
}

// Run runs the tunnel suite.
func (k Tunnel) Run(t *testing.T) {
	t.Run("implements net.Conn", func(t *testing.T) {
		f := k.start(t, relay.Behavior{})
		nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
			client, server := f.open()
			stop := func() {
				_ = server.Close()
				_ = client.Close()
			}
			return client, server, stop, nil
		})
	})
	t.Run("more data than any window", func(t *testing.T) { k.start(t, relay.Behavior{}).checkEcho(k.BulkBytes) })
	t.Run("a lossy network", func(t *testing.T) { k.start(t, relay.Behavior{Chaos: 0.05}).checkEcho(100 << 10) })
	for name, test := range tunnelTests {
		t.Run(name, func(t *testing.T) { test(t, k.start(t, relay.Behavior{})) })
	}
	if k.Resumes {
		t.Run("resumes after a dropped socket", func(t *testing.T) {
			f := k.start(t, relay.Behavior{CutEvery: 40, Chaos: 0.01})
			f.checkEcho(k.BulkBytes / 10)
			if report := f.driver.Relays.TakeReport(); report.Cuts < 2 || len(report.Violations) > 0 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

var tunnelTests = map[string]func(*testing.T, tunnelFixture){
	"data that the server writes before closing is delivered": func(t *testing.T, f tunnelFixture) {
		client, server := f.open()
		_, _ = io.WriteString(server, "goodbye")
		server.Close()
		if got, err := io.ReadAll(client); string(got) != "goodbye" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	},
	"data that the client writes before closing is delivered": func(t *testing.T, f tunnelFixture) {
		client, server := f.open()
		_, _ = io.WriteString(client, "goodbye")
		client.Close()
		if got, err := io.ReadAll(server); string(got) != "goodbye" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	},
	"a server that does not read blocks the writer": func(t *testing.T, f tunnelFixture) {
		client, _ := f.open()
		_ = client.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		if n, err := client.Write(make([]byte, 256<<20)); !errors.Is(err, os.ErrDeadlineExceeded) || n > 64<<20 {
			t.Errorf("wrote %d bytes, and got %v", n, err)
		}
	},
	"a blocked writer does not hold up the other direction": func(t *testing.T, f tunnelFixture) {
		client, server := f.open()
		_ = client.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		_, _ = client.Write(make([]byte, 64<<20))
		size := int64(f.tunnel.BulkBytes / 2)
		go func() { _, _ = io.CopyN(server, rand.Reader, size) }()
		_ = client.SetReadDeadline(time.Now().Add(time.Minute))
		if n, err := io.CopyN(io.Discard, client, size); err != nil {
			t.Errorf("read %d of %d bytes, and got %v", n, size, err)
		}
	},
	"a closed port is explained": func(t *testing.T, f tunnelFixture) {
		f.driver.Cloud.Update(func(s *sandbox.State) { s.Instances[0].SSHPort = 0 })
		if f.tunnel.SilentIfClosed {
			conn, err := f.dial(t.Context())
			if err != nil || conn.Close() != nil {
				t.Errorf("got %v, want a tunnel that opens and closes", err)
			}
			return
		}
		if e := f.wantFailure(); !strings.Contains(e.Hint, "sshd") || errors.Is(e, providers.ErrTransient) {
			t.Errorf("got %v", e)
		}
	},
	"a denial names the permission and reveals no secret": func(t *testing.T, f tunnelFixture) {
		denied := f.tunnel.Denied
		denied.Message = "no: X-Amz-Security-Token=abcd1234"
		f.driver.Fail(f.tunnel.OpenAction, denied, Always)
		e := f.wantFailure()
		if !errors.Is(e, providers.ErrDenied) || !strings.Contains(e.Hint, f.tunnel.Permission) {
			t.Errorf("got %v, want a denial that names %s", e, f.tunnel.Permission)
		}
		if strings.Contains(e.Error(), "abcd1234") {
			t.Errorf("the error reveals the token: %v", e)
		}
	},
	"throttling is left for the caller to retry": func(t *testing.T, f tunnelFixture) {
		var calls atomic.Int64
		throttled := sandbox.Fault{Status: http.StatusTooManyRequests, Code: "ThrottlingException"}
		f.driver.Fail(f.tunnel.OpenAction, throttled, counting(&calls))
		if e := f.wantFailure(); !errors.Is(e, providers.ErrThrottled) || calls.Load() != 1 {
			t.Errorf("got %v after %d calls", e, calls.Load())
		}
	},
	// The fixture's cleanup checks for open sessions.
	"a canceled dial leaves no session open": func(t *testing.T, f tunnelFixture) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.driver.Cloud.Update(func(s *sandbox.State) {
			s.Latency = 50 * time.Millisecond
			s.Fault = func(r sandbox.Request) *sandbox.Fault {
				if r.Action == f.tunnel.OpenAction {
					cancel()
				}
				return nil
			}
		})
		if _, err := f.dial(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	},
}
