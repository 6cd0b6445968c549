package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/simulated"
	"github.com/cloudroster/roster/internal/demo/stubs"
)

// A HostFault is a way for a host to misbehave.
type HostFault string

// The faults, in the order in which they occur during a connection.
const (
	Refuse       HostFault = "refuse"        // the port is closed
	DropTwice    HostFault = "drop-twice"    // drops the first two connections, as sshd does under load
	StallBanner  HostFault = "stall-banner"  // accepts the connection, and sends nothing
	StallKex     HostFault = "stall-kex"     // sends its version, and nothing more
	StallAuth    HostFault = "stall-auth"    // never answers a login
	StallSession HostFault = "stall-session" // never opens a session
	StallExec    HostFault = "stall-exec"    // never answers the request to run a command
	ResetOutput  HostFault = "reset-output"  // drops the connection in mid-output
	ResetAtExit  HostFault = "reset-at-exit" // reports success, and drops the connection with output still to come
	Vanish       HostFault = "vanish"        // stops sending in mid-output, and keeps the connection open
	NoExitStatus HostFault = "no-exit"       // closes the session with no status
)

// A Host is an SSH server. Set its fields, and then call Start.
type Host struct {
	Name string
	// Listen is a loopback address. The default is a free port of 127.0.0.1.
	Listen string
	// Dir is the home directory in which commands really run, and the root for SFTP.
	// If it is empty, the host starts no process, and simulates only "echo TEXT" and "exit N".
	Dir string
	// Key is the host key. If it is nil, Start generates one.
	Key       ssh.Signer
	Authorize func(user string, key ssh.PublicKey) bool
	Password  string
	// Version, if set, is what the server calls itself, as in "SSH-2.0-OpenSSH_9.2".
	Version string
	Fault   HostFault
	// Downtime is how long the host refuses connections after a simulated reboot.
	Downtime time.Duration
	// Packages are what a simulated patch works on.
	Packages Packages
	// Network simulates the private network behind a bastion. It maps each private address to a port on loopback.
	Network map[string]int

	// These count what the host has seen.
	Dials, Logins, Sessions, Commands, Reboots atomic.Int64

	listener   net.Listener
	closing    chan struct{}
	goroutines sync.WaitGroup
	conns      sync.Map
	boot       atomic.Pointer[boot]

	// stubDir comes first on the PATH of commands. It is created when the first command runs.
	stubDir  string
	stubErr  error
	stubOnce sync.Once
}

// Start starts the server.
func (h *Host) Start() (err error) {
	address, err := netip.ParseAddrPort(cmp.Or(h.Listen, "127.0.0.1:0"))
	if err != nil || !address.Addr().IsLoopback() {
		return errors.New("a sandbox host listens only on loopback")
	}
	h.listener, err = net.Listen("tcp", address.String())
	if err != nil {
		return err
	}
	return h.startAccepting()
}

// Replace stops old, and starts h on its port. The port is never free in between, or another test could take it.
func (h *Host) Replace(old *Host) error {
	if old.Fault == Refuse {
		defer old.Close()
		h.Listen = old.listener.Addr().String()
		return h.Start()
	}
	socket, err := old.listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	old.Close()
	h.listener, err = net.FileListener(socket)
	if err != nil {
		return err
	}
	return h.startAccepting()
}

func (h *Host) startAccepting() error {
	h.closing = make(chan struct{})
	h.boot.Store(&boot{id: rand.Text()})
	if h.Key == nil {
		h.Key = NewKey().Signer
	}
	if h.Fault == Refuse {
		return h.refuse()
	}
	h.goroutines.Go(func() {
		for {
			conn, err := h.listener.Accept()
			if err != nil {
				return
			}
			h.conns.Store(conn, true)
			h.goroutines.Go(func() {
				defer h.conns.Delete(conn)
				defer conn.Close()
				h.serve(&mutingConn{Conn: conn})
			})
			if isClosed(h.closing) {
				conn.Close()
			}
		}
	})
	return nil
}

// refuse stops listening, but keeps a connection on the port so that no other server is given it.
func (h *Host) refuse() error {
	defer h.listener.Close()
	client, err := net.Dial("tcp", h.listener.Addr().String())
	if err != nil {
		return err
	}
	h.conns.Store(client, true)
	server, err := h.listener.Accept()
	if err == nil {
		h.conns.Store(server, true)
	}
	return err
}

// Port returns the port that the host listens on.
func (h *Host) Port() int { return h.listener.Addr().(*net.TCPAddr).Port }

// Drop closes every connection. The host keeps listening.
func (h *Host) Drop() {
	for conn := range h.conns.Range {
		conn.(net.Conn).Close()
	}
}

// Close stops the host and its commands.
func (h *Host) Close() {
	if isClosed(h.closing) {
		return
	}
	close(h.closing)
	h.listener.Close()
	h.Drop()
	h.goroutines.Wait()
	if h.stubDir != "" {
		_ = os.RemoveAll(h.stubDir)
	}
}

// path returns the PATH for commands, on which stubs hide the programs that would change this machine.
func (h *Host) path() (string, error) {
	h.stubOnce.Do(func() {
		h.stubDir, h.stubErr = os.MkdirTemp("", "roster-stubs-")
		if h.stubErr == nil {
			h.stubErr = stubs.Write(h.stubDir)
		}
	})
	return h.stubDir + ":" + os.Getenv("PATH"), h.stubErr
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A mutingConn discards everything that is written to it while muted is set.
type mutingConn struct {
	net.Conn
	muted atomic.Bool
}

func (m *mutingConn) Write(b []byte) (int, error) {
	if m.muted.Load() {
		return len(b), nil
	}
	return m.Conn.Write(b)
}

func (h *Host) serve(conn *mutingConn) {
	dials := h.Dials.Add(1)
	switch {
	case h.IsRebooting(), h.Fault == DropTwice && dials <= 2:
		return
	case h.Fault == StallKex:
		_, _ = io.WriteString(conn, "SSH-2.0-sandbox\r\n")
		fallthrough
	case h.Fault == StallBanner:
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	server, channels, requests, err := ssh.NewServerConn(conn, h.serverConfig(conn))
	if err != nil {
		return
	}
	h.Logins.Add(1)
	h.goroutines.Go(func() { h.serveRequests(requests) })
	for channel := range channels {
		switch {
		case h.Fault == StallSession:
		case channel.ChannelType() == "session":
			h.Sessions.Add(1)
			s := &session{
				host: h,
				conn: conn,
				user: server.User(),
			}
			h.goroutines.Go(func() { s.serve(channel) })
		case channel.ChannelType() == "direct-tcpip":
			h.goroutines.Go(func() { h.forward(channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "")
		}
	}
}

func (h *Host) serverConfig(conn *mutingConn) *ssh.ServerConfig {
	authResult := func(ok bool) (*ssh.Permissions, error) {
		conn.muted.Store(h.Fault == StallAuth)
		if !ok {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		ServerVersion: cmp.Or(h.Version, simulated.ServerVersion),
		PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return authResult(h.Authorize != nil && h.Authorize(meta.User(), key))
		},
	}
	if h.Password != "" {
		config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return authResult(string(password) == h.Password)
		}
	}
	config.AddHostKey(h.Key)
	return config
}

// forward serves a jump through this host, or a forwarded port. It connects only to loopback addresses.
func (h *Host) forward(request ssh.NewChannel) {
	var to struct {
		Host     string
		Port     uint32
		FromHost string
		FromPort uint32
	}
	_ = ssh.Unmarshal(request.ExtraData(), &to)
	if port, ok := h.Network[to.Host]; ok {
		to.Host = "127.0.0.1"
		to.Port = uint32(port)
	}
	if to.Host == "localhost" {
		to.Host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(to.Host)
	if err != nil || !ip.IsLoopback() {
		_ = request.Reject(ssh.Prohibited, "not loopback")
		return
	}
	conn, err := net.Dial("tcp", netip.AddrPortFrom(ip, uint16(to.Port)).String())
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go func() {
		ssh.DiscardRequests(requests) // until the channel is closed
		conn.Close()
	}()
	go func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(channel, conn)
}
