//go:build bench

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// forward times one transfer through a forwarded port, from the start of the forwarder.
func (b *bench) forward() {
	addresses, port, sshConfig := b.openSSH(1)
	b.writeStaticConfig(addresses, port)
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { server.Close() })
	go serveBytes(server)
	const local = "127.0.0.1:20023"
	const large, small = 1 << 30, 64 << 20
	rule := local + ":" + server.Addr().String()
	for _, direction := range []string{"down", "up"} {
		through := func(name string, size int, forwarder ...string) contender {
			return contender{
				name:   name,
				args:   append([]string{b.self, "transfer", local, direction, strconv.Itoa(size)}, forwarder...),
				expect: "^moved$",
				count:  1,
			}
		}
		b.compare("forward: 1 GiB "+direction+", through one OpenSSH host",
			through("ssh -L", large, "ssh", "-F", sshConfig, "-N", "-L", rule, addresses[0]),
			through("ssh -L, AES-GCM", large,
				"ssh", "-F", sshConfig, "-c", "aes128-gcm@openssh.com", "-N", "-L", rule, addresses[0]),
			through("roster forward", large, b.roster, "forward", "web-0", rule),
			through("roster forward, 64 MiB", small, b.roster, "forward", "web-0", rule),
		)
	}
}

// serveBytes serves each client in turn. A client first says how many bytes it will send and how many it wants. The
// server sends one byte more than that, to confirm that it received everything.
func serveBytes(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		var up, down int64
		if _, err := fmt.Fscanln(conn, &up, &down); err == nil && copyExactly(io.Discard, conn, up) == nil {
			_ = copyExactly(conn, zeros{}, down+1) // the client counts them
		}
		conn.Close()
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func copyExactly(to io.Writer, from io.Reader, size int64) error {
	// The wrapper hides io.Discard's own copying, whose buffer is small.
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, size), make([]byte, 256<<10))
	if err == nil && n < size {
		return io.ErrUnexpectedEOF
	}
	return err
}

// transfer takes an address, a direction, a size, and the command that forwards that address.
func transfer(args []string) error {
	up := int64(0)
	down := must(strconv.ParseInt(args[2], 10, 64))
	if args[1] == "up" {
		up, down = down, up
	}
	forwarder := exec.Command(args[3], args[4:]...)
	forwarder.Stderr = os.Stderr
	check(forwarder.Start())
	defer func() {
		_ = forwarder.Process.Signal(syscall.SIGTERM)
		_ = forwarder.Wait()
	}()
	conn, err := net.Dial("tcp", args[0])
	deadline := time.Now().Add(time.Minute)
	for ; err != nil && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		conn, err = net.Dial("tcp", args[0])
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintln(conn, up, down)
	if err := errors.Join(copyExactly(conn, zeros{}, up), copyExactly(io.Discard, conn, down+1)); err != nil {
		return err
	}
	fmt.Println("moved")
	return nil
}
