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

// roundTrip is how far the hosts are in the works over a long link.
const roundTrip = 100 * time.Millisecond

// distant listens at an address, and joins each connection to a server there, as if that were far away.
// It does not limit the rate, and loses nothing.
func (b *bench) distant(listen, server string) {
	listener := must(net.Listen("tcp", listen))
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go link(near.(*net.TCPConn), server)
		}
	}()
}

func link(near *net.TCPConn, server string) {
	defer near.Close()
	time.Sleep(roundTrip) // for TCP's own handshake, which loopback has already finished
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	var both sync.WaitGroup
	both.Go(func() { delay(far.(*net.TCPConn), near) })
	delay(near, far)
	both.Wait()
}

// delay passes on each piece half a round trip after it came.
func delay(to *net.TCPConn, from io.Reader) {
	type piece struct {
		bytes []byte
		due   time.Time
	}
	pieces := make(chan piece, 1<<14)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(roundTrip / 2)}
			if err != nil {
				return
			}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.bytes) // the contender will notice
	}
	_ = to.CloseWrite()
}

// distantHosts is openSSH and machines, over that link.
func (b *bench) distantHosts(n int, sshdConfig ...string) (addresses []string, sshConfig string) {
	const port = 20122
	addresses, nearPort, _ := b.openSSH(n, sshdConfig...)
	for _, address := range addresses {
		b.distant(fmt.Sprint(address, ":", port), fmt.Sprint(address, ":", nearPort))
	}
	b.machines(addresses, port)
	for _, name := range []string{".ssh/known_hosts", "ssh_config"} {
		old := string(must(os.ReadFile(filepath.Join(b.dir, name))))
		sshConfig = b.write(name, "%s", strings.NewReplacer(fmt.Sprint("]:", nearPort), fmt.Sprint("]:", port), fmt.Sprint("Port ", nearPort), fmt.Sprint("Port ", port)).Replace(old))
	}
	return addresses, sshConfig
}
