package forward_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/proxy"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/feature/forward"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A fixture is a running forwarder, with one fixed port to a server and one for SOCKS.
type fixture struct {
	world        *fleettest.World
	host         *sandbox.Host
	server       *net.TCPListener
	fixed, socks string
	logins       chan bool
	warnings     chan string
	result       chan fleet.Result
}

func start(t *testing.T) *fixture {
	s := &fixture{
		world:    fleettest.New(t),
		logins:   make(chan bool, 100),
		warnings: make(chan string, 100),
		result:   make(chan fleet.Result, 1),
	}
	s.host = s.world.Start("bastion")
	var err error
	s.server, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	s.world.Check(err)
	t.Cleanup(func() { s.server.Close() })
	s.host.Network = map[string]int{"db.internal": s.server.Addr().(*net.TCPAddr).Port}
	fixed, err := forward.Rule{Bind: "127.0.0.1", To: "db.internal:5432"}.Listen()
	s.world.Check(err)
	socks, err := forward.Rule{Bind: "127.0.0.1"}.Listen()
	s.world.Check(err)
	s.fixed = fixed.Address()
	s.socks = socks.Address()
	work := func(ctx context.Context, session *fleet.Session) error {
		f := forward.Forwarder{
			Ports: []*forward.Port{fixed, socks},
			Login: session.Conn,
			Up:    func(first bool) { s.logins <- first },
			Warn:  func(message string) { s.warnings <- message },
		}
		return f.Serve(ctx)
	}
	f := s.world.Open()
	hosts := s.world.Select(f, "bastion")
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for result, err := range f.Run(t.Context(), hosts, work, fleet.Rollout{}) {
			result.Err = errors.Join(result.Err, err)
			s.result <- result
		}
	}()
	t.Cleanup(func() { <-ended })
	<-s.logins
	return s
}

// connect returns both ends of one connection through the forwarder.
func (s *fixture) connect(bySOCKS bool) (client, server *net.TCPConn) {
	address := s.fixed
	if bySOCKS {
		address = s.socks
	}
	conn, err := net.Dial("tcp", address)
	s.world.Check(err)
	if bySOCKS {
		s.world.Check(askSOCKS(conn, "db.internal:5432"))
	}
	server, err = s.server.AcceptTCP()
	s.world.Check(err)
	return conn.(*net.TCPConn), server
}

// An existingConn is a proxy.Dialer that returns a connection which is already open.
type existingConn struct{ net.Conn }

func (c existingConn) Dial(_, _ string) (net.Conn, error) { return c.Conn, nil }

func askSOCKS(conn net.Conn, address string) error {
	dialer, err := proxy.SOCKS5("tcp", "", nil, existingConn{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

func forFixedAndSOCKS(t *testing.T, test func(t *testing.T, s *fixture, bySOCKS bool)) {
	t.Run("fixed", func(t *testing.T) { test(t, start(t), false) })
	t.Run("socks", func(t *testing.T) { test(t, start(t), true) })
}

func largePayload() []byte {
	data := make([]byte, 8<<20)
	_, _ = rand.Read(data)
	return data
}

func wantAll(t *testing.T, from net.Conn, want []byte) {
	t.Helper()
	defer from.Close()
	if got, err := io.ReadAll(from); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(want), err)
	}
}

func TestAReplyThatEndsByClosingArrivesWhole(t *testing.T) {
	t.Parallel()
	forFixedAndSOCKS(t, func(t *testing.T, s *fixture, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		reply := largePayload()
		go func() {
			_, _ = server.Write(reply)
			server.Close()
		}()
		wantAll(t, client, reply)
	})
}

func TestAClientMayCloseItsSendingSideAndWait(t *testing.T) {
	t.Parallel()
	forFixedAndSOCKS(t, func(t *testing.T, s *fixture, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		request := largePayload()
		go func() {
			whole, _ := io.ReadAll(server)
			_, _ = server.Write(whole)
			server.Close()
		}()
		_, err := client.Write(request)
		s.world.Check(errors.Join(err, client.CloseWrite()))
		wantAll(t, client, request)
	})
}

func TestAClientThatQuitsEndsOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	forFixedAndSOCKS(t, func(t *testing.T, s *fixture, bySOCKS bool) {
		otherClient, otherServer := s.connect(bySOCKS)
		client, server := s.connect(bySOCKS)
		defer server.Close()
		go func() {
			_, _ = io.CopyN(io.Discard, client, 1<<20)
			client.Close()
		}()
		_, _ = io.Copy(server, rand.Reader) // which ends only once the server's connection is closed
		_, err := otherServer.Write([]byte("still here"))
		s.world.Check(errors.Join(err, otherServer.Close()))
		wantAll(t, otherClient, []byte("still here"))
	})
}

func TestADropResetsClientsAndLogsInAgain(t *testing.T) {
	t.Parallel()
	forFixedAndSOCKS(t, func(t *testing.T, s *fixture, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		defer server.Close()
		_, err := server.Write([]byte("half"))
		s.world.Check(err)
		_, err = io.ReadFull(client, make([]byte, 4))
		s.world.Check(err)
		s.host.Drop()
		if _, err := io.ReadAll(client); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a cut reply ended with %v", err)
		}
		client, server = s.connect(bySOCKS) // it waits for the login
		_, err = server.Write([]byte("again"))
		s.world.Check(errors.Join(err, server.Close()))
		wantAll(t, client, []byte("again"))
		if warning := <-s.warnings; <-s.logins || !strings.Contains(warning, "dropped") {
			t.Errorf("the warning was %q", warning)
		}
	})
}

func TestAnotherHostKeyEndsTheForwarding(t *testing.T) {
	t.Parallel()
	s := start(t)
	other := &sandbox.Host{Authorize: s.host.Authorize}
	s.world.Check(other.Replace(s.host))
	defer other.Close()
	if result := <-s.result; !errors.Is(result.Err, hostkey.ErrChanged) || other.Logins.Load() > 0 {
		t.Errorf("got %v after %d logins", result.Err, other.Logins.Load())
	}
	if conn, err := net.Dial("tcp", s.fixed); err == nil {
		conn.Close()
		t.Error("the port is still open")
	}
}

func TestAFailedConnectionIsReportedAndForwardingContinues(t *testing.T) {
	t.Parallel()
	s := start(t)
	conn, err := net.Dial("tcp", s.socks)
	s.world.Check(err)
	defer conn.Close()
	if err := askSOCKS(conn, "127.0.0.1:1"); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("the client got %v", err)
	}
	if warning := <-s.warnings; !strings.Contains(warning, "127.0.0.1:1: connection refused") {
		t.Errorf("the warning was %q", warning)
	}
	odd, err := net.Dial("tcp", s.socks)
	s.world.Check(err)
	defer odd.Close()
	_, err = odd.Write([]byte("\x05\x01\x00" + "\x05\x01\x00\x03\x05[::1]\x00\x50"))
	s.world.Check(err)
	if warning := <-s.warnings; !strings.Contains(warning, "SOCKS5: address [[::1]]:80") {
		t.Errorf("for a name that is no address, the warning was %q", warning)
	}
	client, server := s.connect(true)
	server.Close()
	wantAll(t, client, nil)
}
