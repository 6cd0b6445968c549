package interop

import (
	"crypto/rand"

	"golang.org/x/sys/unix"
)

// Up starts the server again, after Down or StopServer.
func (s *SSHD) Up() { s.start() }

// Down simulates the first half of a reboot. It ends the server and all that it has started, and changes its boot id.
func (s *SSHD) Down(t T) {
	s.machine.powerOff()
	s.machine = nil
	s.write(t, "boot_id", rand.Text()+"\n", 0o644)
}

// StopServer ends the server and its sessions, as an upgrade of OpenSSH may. Commands that have detached continue.
func (s *SSHD) StopServer() { s.machine.killAll("sshd") }

// reservedPort returns a port that no other process can be given, even while its server is down. A socket stays bound
// to the port but never listens, so on Linux the server can still bind it.
func reservedPort(t T) int {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	check(t, err)
	unix.CloseOnExec(socket)
	t.Cleanup(func() { _ = unix.Close(socket) })
	check(t, unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	check(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := unix.Getsockname(socket)
	check(t, err)
	return address.(*unix.SockaddrInet4).Port
}
