//go:build bench

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// roundTrip is the simulated round-trip time to the hosts in the "far" benchmarks.
const roundTrip = 100 * time.Millisecond

// startDelayProxy forwards each connection from listen to server, and adds roundTrip of latency. It does not limit
// bandwidth or lose data.
func (b *bench) startDelayProxy(listen, server string) {
	listener := must(net.Listen("tcp", listen))
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go forwardWithDelay(near.(*net.TCPConn), server)
		}
	}()
}

func forwardWithDelay(near *net.TCPConn, server string) {
	defer near.Close()
	time.Sleep(roundTrip) // for TCP's own handshake, which loopback has already finished
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	var both sync.WaitGroup
	both.Go(func() { copyWithDelay(far.(*net.TCPConn), near) })
	copyWithDelay(near, far)
	both.Wait()
}

// copyWithDelay writes each chunk half a round trip after it was read.
func copyWithDelay(to *net.TCPConn, from io.Reader) {
	type chunk struct {
		bytes []byte
		due   time.Time
	}
	chunks := make(chan chunk, 1<<14)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(roundTrip / 2)}
			if err != nil {
				return
			}
		}
	}()
	for p := range chunks {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.bytes) // the contender will notice
	}
	_ = to.CloseWrite()
}

// slowLinkHosts starts n OpenSSH hosts behind delay proxies, and writes the configs of roster and ssh for them.
func (b *bench) slowLinkHosts(n int, sshdConfig ...string) (addresses []string, sshConfig string) {
	const port = 20122
	addresses, nearPort, _ := b.openSSH(n, sshdConfig...)
	for _, address := range addresses {
		b.startDelayProxy(fmt.Sprint(address, ":", port), fmt.Sprint(address, ":", nearPort))
	}
	b.writeStaticConfig(addresses, port)
	changePort := strings.NewReplacer(
		fmt.Sprint("]:", nearPort), fmt.Sprint("]:", port),
		fmt.Sprint("Port ", nearPort), fmt.Sprint("Port ", port),
	)
	for _, name := range []string{".ssh/known_hosts", "ssh_config"} {
		old := string(must(os.ReadFile(filepath.Join(b.dir, name))))
		sshConfig = b.write(name, "%s", changePort.Replace(old))
	}
	return addresses, sshConfig
}
