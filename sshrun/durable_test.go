package sshrun_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

// A flakyLink relays connections to a host.
type flakyLink struct {
	// dropAfter, if set, cuts each connection after that many bytes from the host.
	dropAfter int64
	// stalled is write-locked while no byte may pass.
	stalled sync.RWMutex
}

func (l *flakyLink) remote(t *testing.T) *sshrun.Remote {
	target := sshtest.Start(t, &sandbox.Host{Name: "h", Dir: t.TempDir()})
	address := fmt.Sprint("127.0.0.1:", target.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	target.Port = listener.Addr().(*net.TCPAddr).Port
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client, address)
		}
	}()
	remote := sshtest.NewDialer(t).Remote(target)
	t.Cleanup(remote.Disconnect)
	return remote
}

func (l *flakyLink) relay(client net.Conn, address string) {
	defer client.Close()
	host, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer host.Close()
	go func() {
		_, _ = io.Copy(host, client)
		host.Close()
	}()
	_, _ = io.Copy(gatedWriter{client, &l.stalled}, io.LimitReader(host, cmp.Or(l.dropAfter, math.MaxInt64)))
}

type gatedWriter struct {
	w    io.Writer
	gate *sync.RWMutex
}

func (g gatedWriter) Write(b []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.w.Write(b)
}

func prepare(t *testing.T, d sshrun.Durable, remote *sshrun.Remote) string {
	t.Helper()
	dir, err := d.PrepareOn(t.Context(), remote)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestDurableOutputContinuesFromWhereTheLinkDropped(t *testing.T) {
	t.Parallel()
	remote := (&flakyLink{dropAfter: 3 << 20}).remote(t)
	var got, want bytes.Buffer
	d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: "seq 700000", Stdout: &got}}
	for i := range 700_000 {
		fmt.Fprintln(&want, i+1)
	}
	if err := d.Await(t.Context(), remote, prepare(t, d, remote)); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("got %d bytes and the error %v, want %d bytes", got.Len(), err, want.Len())
	}
}

func TestDurableWorkThatFinishedDuringAStallIsNoTimeout(t *testing.T) {
	t.Parallel()
	link := new(flakyLink)
	remote := link.remote(t)
	var output bytes.Buffer
	d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: "echo finished", Stdout: io.Discard}}
	dir := prepare(t, d, remote)
	if err := d.Await(t.Context(), remote, dir); err != nil {
		t.Fatal(err)
	}
	// Follow it again, as a resume would, over a link that is dead until the time limit has passed.
	d.Command.Stdout = &output
	d.Timeout = 10 * time.Millisecond
	link.stalled.Lock()
	time.AfterFunc(30*d.Timeout, link.stalled.Unlock)
	if err := d.Await(t.Context(), remote, dir); err != nil || output.String() != "finished\n" {
		t.Errorf("got %q and the error %v", &output, err)
	}
}

// dropOnce cuts the connection the first time that it is read.
type dropOnce struct {
	Reader *strings.Reader
	once   sync.Once
	conn   *sshrun.Conn
}

func (d *dropOnce) Read(b []byte) (int, error) {
	d.once.Do(func() { d.conn.Close() })
	return d.Reader.Read(b)
}

func (d *dropOnce) ReadAt(b []byte, offset int64) (int, error) { return d.Reader.ReadAt(b, offset) }

func TestADurableCommandThatNeverArrivedIsSentAgain(t *testing.T) {
	t.Parallel()
	remote := new(flakyLink).remote(t)
	conn, err := remote.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	input := &dropOnce{Reader: strings.NewReader("input"), conn: conn}
	d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: "cat", Stdin: input, Stdout: &output}}
	if err := d.Await(t.Context(), remote, prepare(t, d, remote)); err != nil || output.String() != "input" {
		t.Errorf("got %q and the error %v", &output, err)
	}
	if !conn.Dropped() {
		t.Error("the first connection was never cut")
	}
}
