package sshrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// A process is a remote command. It works on the channel itself, because
// ssh.Session reports the exit status only once every child has closed stdout.
type process struct {
	conn           *Conn
	channel        ssh.Channel
	as             As
	sudo           *sudoGate // nil without sudo
	stdout, stderr sink
	inputErr       atomic.Pointer[error]

	exited  chan struct{} // closed at the exit status, or when there will be none
	exit    *ExitError    // nil if there was none; its Code may be zero
	drained chan struct{} // closed when both streams have ended
}

func newProcess(c *Conn, channel ssh.Channel, requests <-chan *ssh.Request, cmd Command) *process {
	p := &process{conn: c, channel: channel, as: cmd.As, exited: make(chan struct{}), drained: make(chan struct{})}
	p.stdout.w, p.stderr.w = cmp.Or(cmd.Stdout, io.Discard), cmp.Or(cmd.Stderr, io.Discard)
	var stdout, stderr io.Writer = &p.stdout, &p.stderr
	if cmd.Sudo {
		talksOn := &stderr
		if cmd.TTY {
			talksOn = &stdout
		}
		p.sudo = newSudoGate(cmd.As, channel, *talksOn, &p.stderr)
		*talksOn = p.sudo
	}
	go p.awaitExit(requests)
	go func() {
		var other sync.WaitGroup
		other.Go(func() { pump(stderr, channel.Stderr()) })
		pump(stdout, channel)
		other.Wait()
		close(p.drained)
	}()
	return p
}

// pump starts with a small buffer: most commands say little, on many hosts at once.
func pump(to io.Writer, from io.Reader) {
	buf := make([]byte, 1<<10)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			_, _ = to.Write(buf[:n]) // a sink keeps its own error
		}
		if err != nil {
			return
		}
		if n == len(buf) && n < 32<<10 {
			buf = make([]byte, 32<<10)
		}
	}
}

func (p *process) awaitExit(requests <-chan *ssh.Request) {
	for r := range requests {
		if exit := parseExit(r); exit != nil && p.exit == nil {
			p.exit = exit
			close(p.exited)
		}
		_ = r.Reply(false, nil)
	}
	if p.exit == nil {
		close(p.exited)
	}
}

func parseExit(r *ssh.Request) *ExitError {
	var status struct{ Code uint32 }
	var signal struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	switch {
	case r.Type == "exit-status" && ssh.Unmarshal(r.Payload, &status) == nil:
		return &ExitError{Code: int(status.Code)}
	case r.Type == "exit-signal" && ssh.Unmarshal(r.Payload, &signal) == nil:
		return &ExitError{Code: 128 + int(unix.SignalNum("SIG"+signal.Name)), Signal: signal.Name}
	}
	return nil
}

// feed sends the input once sudo can no longer take it for a password.
func (p *process) feed(cmd Command) {
	select {
	case <-p.sudo.passed():
	case <-p.exited:
		return
	}
	if cmd.Stdin != nil {
		if _, err := io.Copy(ignoreErrors{p.channel}, &untilExit{cmd.Stdin, p.exited}); err != nil {
			p.inputErr.Store(&err)
		}
	}
	// A terminal has no end of input. Typing Ctrl-D ends each prompt that comes up.
	// It waits first, because sudo can hang on a key that arrives just as its command exits.
	for cmd.TTY && !cmd.rawTTY {
		select {
		case <-p.exited:
			return
		case <-time.After(time.Second):
		}
		_, _ = p.channel.Write([]byte{4})
	}
	_ = p.channel.CloseWrite()
}

// ignoreErrors lets a command finish without reading all of its input.
type ignoreErrors struct{ io.Writer }

func (w ignoreErrors) Write(b []byte) (int, error) {
	_, _ = w.Writer.Write(b)
	return len(b), nil
}

type untilExit struct {
	io.Reader
	exited <-chan struct{}
}

func (r *untilExit) Read(b []byte) (int, error) {
	if closed(r.exited) {
		return 0, io.EOF
	}
	return r.Reader.Read(b)
}

// drain waits for the output that follows the exit status. A background child
// can hold the streams open for ever, so it stops once a round trip shows that
// the server has no backlog, or after more than any backlog could be.
func (p *process) drain(ctx context.Context) {
	const pause, trickle, maxBacklog = 500 * time.Millisecond, 16 << 10, 16 << 20
	received := func() int64 { return p.stdout.settled() + p.stderr.settled() }
	for start := received(); ; {
		before := received()
		select {
		case <-p.drained:
			if p.conn.dead() {
				p.conn.Note("the connection dropped after the exit status, so output may be missing")
			}
			return
		case <-time.After(pause):
		}
		// If our own writer is slow, flow control pauses the server. That must not be taken for the end of the output.
		held := p.stdout.busy.Load() || p.stderr.busy.Load()
		p.conn.roundTrip()
		now := received()
		if !closed(p.drained) && (!held && now-before < trickle || now-start > maxBacklog || ctx.Err() != nil) {
			p.conn.busy.Store(true)
			p.conn.Note("a background process still holds the output; what it prints from now on is not shown")
			return
		}
	}
}

func (p *process) streamError() error {
	if err := p.inputErr.Load(); err != nil {
		return fmt.Errorf("reading the input: %w", *err)
	}
	if err := cmp.Or(p.stdout.detach(), p.stderr.detach()); err != nil {
		return fmt.Errorf("saving the output: %w", err)
	}
	return nil
}

func (p *process) release() {
	p.sudo.flush()
	_, _ = p.stdout.detach(), p.stderr.detach()
	go p.channel.Close() // may block behind a full socket, until the link is closed
}

// A sink passes output on until it is detached, and never fails, so that the host is not held up.
type sink struct {
	mu      sync.Mutex
	busy    atomic.Bool
	w       io.Writer
	written int64
	err     error
}

func (s *sink) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy.Store(true)
	defer s.busy.Store(false)
	s.written += int64(len(b))
	if s.w != nil && s.err == nil {
		_, s.err = s.w.Write(b)
	}
	return len(b), nil
}

// settled waits for any write in progress, and returns the bytes seen so far.
func (s *sink) settled() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

func (s *sink) detach() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	return s.err
}
