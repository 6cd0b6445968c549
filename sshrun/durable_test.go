package sshrun_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"runtime"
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
	dir, err := d.Prepare(t.Context(), remote)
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

func TestADurableCommandCanTrapSignalsAsAPlainOneCan(t *testing.T) {
	t.Parallel()
	if signal.Ignored(os.Interrupt) {
		t.Skip("this process ignores SIGINT, and so would a plain command")
	}
	remote := new(flakyLink).remote(t)
	var output bytes.Buffer
	line := `trap 'echo INT' INT; trap 'echo QUIT' QUIT; kill -INT $$; kill -QUIT $$; true`
	d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: line, Stdout: &output}}
	if err := d.Await(t.Context(), remote, prepare(t, d, remote)); err != nil || output.String() != "INT\nQUIT\n" {
		t.Errorf("got %q and the error %v", &output, err)
	}
}

func TestALargeDurableScriptIsKeptApartFromItsInput(t *testing.T) {
	t.Parallel()
	remote := new(flakyLink).remote(t)
	var output bytes.Buffer
	d := sshrun.Durable{
		Name:    "d",
		Script:  []byte(strings.Repeat("# a long comment\n", 490_000) + "cat"),
		Command: sshrun.Command{Stdin: strings.NewReader("input"), Stdout: &output},
	}
	if err := d.Await(t.Context(), remote, prepare(t, d, remote)); err != nil || output.String() != "input" {
		t.Errorf("got %.100q and the error %v", &output, err)
	}
}

func TestADurableCommandWithNoStatusIsLostWithItsCause(t *testing.T) {
	t.Parallel()
	const replaceBootID = `echo "$PPID another-boot" > .roster-d/pid; `
	for line, want := range map[string]string{
		"kill -KILL $PPID":                 "its shell was killed",
		"rm -r .roster-d":                  "its folder on the host was removed, or was lost in a crash",
		replaceBootID + "kill -KILL $PPID": "the host rebooted or crashed",
	} {
		remote := new(flakyLink).remote(t)
		d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: line}}
		err := d.Await(t.Context(), remote, prepare(t, d, remote))
		if sshrun.ResultOf(err).Status != sshrun.Lost || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestADurableCommandIsNotStartedAfterACrashThatMayHaveHiddenItsStart(t *testing.T) {
	t.Parallel()
	remote := new(flakyLink).remote(t)
	d := sshrun.Durable{Name: "d", Command: sshrun.Command{Line: "true"}}
	dir := prepare(t, d, remote)
	if err := os.WriteFile(dir+"/boot", nil, 0o600); err != nil { // a crash leaves new files empty
		t.Fatal(err)
	}
	if err := d.Await(t.Context(), remote, dir); !errors.Is(err, sshrun.ErrVanished) {
		t.Errorf("got %v", err)
	}
}

// stopOnWrite ends a context at the first output.
type stopOnWrite func()

func (stop stopOnWrite) Write(b []byte) (int, error) {
	stop()
	return len(b), nil
}

func TestAStoppedCommandNamesWhatItLeavesRunning(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	conn, err := new(flakyLink).remote(t).Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// The detached shell ends by itself, when the test's folder is removed.
	line := `touch here; setsid sh -c 'echo detached; exec >/dev/null 2>&1; while [ -e here ]; do sleep 0.1; done' & wait`
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = conn.Run(ctx, sshrun.Command{Line: line, Stdout: stopOnWrite(cancel)})
	if !errors.Is(err, sshrun.ErrStillRunning) || !strings.Contains(err.Error(), "was stopped, but not sh (pid ") {
		t.Errorf("got %v", err)
	}
}
