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

// A setting is a forwarder at work, with one fixed port to a server and one for SOCKS.
type setting struct {
	*fleettest.World
	host         *sandbox.Host
	server       *net.TCPListener
	fixed, socks string
	logins       chan bool
	warnings     chan string
	result       chan fleet.Result
}

func start(t *testing.T) *setting {
	s := &setting{World: fleettest.New(t), logins: make(chan bool, 100), warnings: make(chan string, 100), result: make(chan fleet.Result, 1)}
	s.host = s.Start("gate")
	var err error
	s.server, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	s.Check(err)
	t.Cleanup(func() { s.server.Close() })
	s.host.Network = map[string]int{"db.internal": s.server.Addr().(*net.TCPAddr).Port}
	fixed, err := forward.Rule{Bind: "127.0.0.1", To: "db.internal:5432"}.Listen()
	s.Check(err)
	socks, err := forward.Rule{Bind: "127.0.0.1"}.Listen()
	s.Check(err)
	s.fixed = fixed.Address()
	s.socks = socks.Address()
	work := func(ctx context.Context, session *fleet.Session) error {
		f := forward.Forwarder{Ports: []*forward.Port{fixed, socks}, Login: session.Conn, Up: func(first bool) { s.logins <- first }, Warn: func(m string) { s.warnings <- m }}
		return f.Serve(ctx)
	}
	f := s.Open()
	hosts := s.Select(f, "gate")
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
func (s *setting) connect(bySOCKS bool) (client, server *net.TCPConn) {
	conn, err := net.Dial("tcp", map[bool]string{false: s.fixed, true: s.socks}[bySOCKS])
	s.Check(err)
	if bySOCKS {
		s.Check(askSOCKS(conn, "db.internal:5432"))
	}
	server, err = s.server.AcceptTCP()
	s.Check(err)
	return conn.(*net.TCPConn), server
}

type dialled struct{ net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.Conn, nil }

func askSOCKS(conn net.Conn, address string) error {
	dialer, err := proxy.SOCKS5("tcp", "", nil, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

func bothWays(t *testing.T, test func(t *testing.T, s *setting, bySOCKS bool)) {
	t.Run("fixed", func(t *testing.T) { test(t, start(t), false) })
	t.Run("socks", func(t *testing.T) { test(t, start(t), true) })
}

func large() []byte {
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
	bothWays(t, func(t *testing.T, s *setting, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		reply := large()
		go func() {
			_, _ = server.Write(reply)
			server.Close()
		}()
		wantAll(t, client, reply)
	})
}

func TestAClientMayCloseItsSendingSideAndWait(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *setting, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		request := large()
		go func() {
			whole, _ := io.ReadAll(server)
			_, _ = server.Write(whole)
			server.Close()
		}()
		_, err := client.Write(request)
		s.Check(errors.Join(err, client.CloseWrite()))
		wantAll(t, client, request)
	})
}

func TestAClientThatQuitsEndsOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *setting, bySOCKS bool) {
		otherClient, otherServer := s.connect(bySOCKS)
		client, server := s.connect(bySOCKS)
		defer server.Close()
		go func() {
			_, _ = io.CopyN(io.Discard, client, 1<<20)
			client.Close()
		}()
		_, _ = io.Copy(server, rand.Reader) // which ends only once the server's connection is closed
		_, err := otherServer.Write([]byte("still here"))
		s.Check(errors.Join(err, otherServer.Close()))
		wantAll(t, otherClient, []byte("still here"))
	})
}

func TestADropResetsClientsAndLogsInAgain(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *setting, bySOCKS bool) {
		client, server := s.connect(bySOCKS)
		defer server.Close()
		_, err := server.Write([]byte("half"))
		s.Check(err)
		_, err = io.ReadFull(client, make([]byte, 4))
		s.Check(err)
		s.host.Drop()
		if _, err := io.ReadAll(client); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a cut reply ended with %v", err)
		}
		client, server = s.connect(bySOCKS) // it waits for the login
		_, err = server.Write([]byte("again"))
		s.Check(errors.Join(err, server.Close()))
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
	s.Check(other.Replace(s.host))
	defer other.Close()
	if result := <-s.result; !errors.Is(result.Err, hostkey.ErrChanged) || other.Logins.Load() > 0 {
		t.Errorf("got %v after %d logins", result.Err, other.Logins.Load())
	}
	if conn, err := net.Dial("tcp", s.fixed); err == nil {
		conn.Close()
		t.Error("the port is still open")
	}
}

func TestAClosedPortIsReportedAndTheRestGoesOn(t *testing.T) {
	t.Parallel()
	s := start(t)
	conn, err := net.Dial("tcp", s.socks)
	s.Check(err)
	defer conn.Close()
	if err := askSOCKS(conn, "127.0.0.1:1"); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("the client got %v", err)
	}
	if warning := <-s.warnings; !strings.Contains(warning, "127.0.0.1:1: connection refused") {
		t.Errorf("the warning was %q", warning)
	}
	odd, err := net.Dial("tcp", s.socks)
	s.Check(err)
	defer odd.Close()
	_, err = odd.Write([]byte("\x05\x01\x00" + "\x05\x01\x00\x03\x05[::1]\x00\x50"))
	s.Check(err)
	if warning := <-s.warnings; !strings.Contains(warning, "SOCKS5: address [[::1]]:80") {
		t.Errorf("for a name that is no address, the warning was %q", warning)
	}
	client, server := s.connect(true)
	server.Close()
	wantAll(t, client, nil)
}
