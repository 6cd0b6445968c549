package interop

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Up starts the server again, after Down or StopServer.
func (s *SSHD) Up() { s.namespaces = append(s.namespaces, s.start()) }

// Down plays the first half of a reboot. It ends the server and all that it has started, and changes its boot id.
func (s *SSHD) Down(t T) {
	s.end(func(string) bool { return true })
	s.namespaces = nil
	s.write(t, "boot_id", rand.Text()+"\n", 0o644)
}

// StopServer ends the server and its sessions, as an upgrade of OpenSSH may. Commands that have detached go on.
func (s *SSHD) StopServer() {
	s.end(func(program string) bool { return strings.HasPrefix(program, "sshd") })
}

// end kills those of the server's processes that match. They are known by its mount namespace, which no other process has.
func (s *SSHD) end(match func(program string) bool) {
	for found := true; found; time.Sleep(time.Millisecond) {
		found = false
		processes, _ := os.ReadDir("/proc")
		for _, p := range processes {
			id, err := strconv.Atoi(p.Name())
			if err != nil || !slices.ContainsFunc(s.namespaces, func(ns *os.File) bool { return isIn(id, ns) }) {
				continue
			}
			if program, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", id)); match(string(program)) {
				found, _ = true, syscall.Kill(id, syscall.SIGKILL)
			}
		}
	}
}

// openNamespace holds a process's mount namespace open. Linux would otherwise give its number to a new one.
func openNamespace(t T, process int) *os.File {
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", process))
	check(t, err)
	t.Cleanup(func() { _ = ns.Close() })
	if isIn(os.Getpid(), ns) {
		t.Fatal("the server has no mount namespace of its own")
	}
	return ns
}

func isIn(process int, ns *os.File) bool {
	own, err := os.Stat(fmt.Sprintf("/proc/%d/ns/mnt", process))
	held, heldErr := ns.Stat()
	return err == nil && heldErr == nil && os.SameFile(own, held)
}

// reservedPort returns a port that nothing else is given, even while its server is down.
// A socket stays bound to it and never listens, which on Linux leaves the server free to.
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
