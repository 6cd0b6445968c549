package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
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
	channel        *session
	as             As
	holdsInput     bool  // the input is sent only once the command has started
	gate           *gate // nil for a line that is sent as typed
	stdout, stderr sink
	inputErr       atomic.Pointer[error]

	exited  chan struct{} // closed at the exit status, or when there will be none
	exit    *ExitError    // nil if there was none; its Code may be zero
	drained chan struct{} // closed when both streams have ended
}

func newProcess(c *Conn, channel *session, g *gate, cmd Command) *process {
	p := &process{conn: c, channel: channel, as: cmd.As, gate: g, exited: make(chan struct{}), drained: make(chan struct{})}
	p.stdout.w = cmp.Or(cmd.Stdout, io.Discard)
	p.stderr.w = cmp.Or(cmd.Stderr, io.Discard)
	p.holdsInput = g != nil && cmd.Stdin != nil && !cmd.Helper
	var stdout, stderr io.Writer = &p.stdout, &p.stderr
	if g != nil {
		g.stdin = channel
		stdout = g.guard(stdout, stdoutMarker)
		stderr = g.guard(stderr, stderrMarker)
	}
	go p.awaitExit()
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

func (p *process) awaitExit() {
	p.channel.serve(func(r *ssh.Request) {
		if exit := parseExit(r); exit != nil && p.exit == nil {
			p.exit = exit
			close(p.exited)
		}
	})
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

// wait returns nil once the command has exited, or its session has ended. An error means that it was given up on.
func (p *process) wait(ctx context.Context, hangUp <-chan struct{}) error {
	var became, begun, wrongPassword <-chan struct{}
	var overdue <-chan time.Time
	switch {
	case p.holdsInput:
		begun = p.gate.begun
		wrongPassword = p.gate.wrongPassword
		overdue = time.After(p.startLimit())
	case p.as.Sudo:
		became = p.gate.became
		begun = p.gate.begun
		wrongPassword = p.gate.wrongPassword
		overdue = time.After(p.startLimit())
	}
	for {
		select {
		case <-p.exited:
			return nil
		case <-hangUp:
			if !closed(p.gate.begun) {
				return p.gate.failure(nil, &p.stderr)
			}
			return io.ErrClosedPipe
		case <-became:
			became = nil
			overdue = nil
		case <-begun: // a start-up file may have sent stderr, and with it sudo's marker, elsewhere
			begun = nil
			overdue = nil
		case <-wrongPassword:
			return p.gate.failure(nil, &p.stderr)
		case <-overdue:
			// It is not Failed, because sudo or the shell could still start the work.
			return &Error{Status: Lost, Err: fmt.Errorf("the command had not started after %s: %w", p.startLimit(), p.gate.failure(nil, &p.stderr))}
		case <-ctx.Done():
			if closed(p.exited) {
				return nil
			}
			return stopped(ctx, p.stop())
		}
	}
}

// startLimit is how long the host may take to start the command.
func (p *process) startLimit() time.Duration {
	if p.as.Sudo {
		return becomeTimeout
	}
	return p.conn.options.RequestTimeout
}

// outcome returns the error of a command that has exited. incomplete is what drain returned.
func (p *process) outcome(cmd Command, incomplete error) error {
	if p.gate != nil && !closed(p.gate.begun) {
		if p.conn.Dropped() { // the marker may be among what was lost
			return p.conn.lost()
		}
		return p.gate.failure(p.exit, &p.stderr)
	}
	// A line that is sent as typed has no marker, so its output is searched for a cloud image's "Please
	// login as". That is left out if the command itself holds those words.
	if p.gate == nil && !strings.Contains(cmd.Line, adviceStart) {
		if advice := cmp.Or(wrongUser(p.stdout.short()), wrongUser(p.stderr.short())); advice != nil {
			return withExit(advice, p.exit)
		}
	}
	if incomplete != nil && (!cmd.AllowBackground || !errors.Is(incomplete, ErrBackground)) {
		return withExit(incomplete, p.exit)
	}
	if p.exit.Code != 0 {
		return p.exit
	}
	return p.streamError()
}

// feed sends the input. Under sudo it may have to wait: sudo would read it
// as the password, and it discards what is typed while it sets up a terminal.
func (p *process) feed(cmd Command) {
	if cmd.Sudo && (cmd.mayPrompt() || cmd.TTY) {
		select {
		case <-p.gate.became:
		case <-p.gate.begun:
		case <-p.exited:
			return
		}
	}
	ready := len(cmd.Env) == 0 || p.sendEnv(cmd)
	// A start-up file that ends in "exec sh" would run the input as commands.
	if ready && p.holdsInput {
		select {
		case <-p.gate.begun:
		case <-p.exited:
			return
		}
	}
	if ready && cmd.Stdin != nil {
		if _, err := io.Copy(ignoreErrors{p.channel}, &untilExit{cmd.Stdin, p.exited}); err != nil {
			p.inputErr.Store(&err)
		}
	}
	// A terminal has no end of input. Typing Ctrl-D ends each prompt that comes up.
	// It waits first, because sudo can hang on a key that arrives just as its command exits.
	for cmd.TTY && !cmd.Binary {
		select {
		case <-p.exited:
			return
		case <-time.After(time.Second):
		}
		_, _ = p.channel.Write([]byte{4})
	}
	_ = p.channel.CloseWrite()
}

// sendEnv sends the variables once the host asks for them, so that no forced command or start-up file is given them.
// It gives up on a host that never asks, such as one whose start-up file ends in "exec sh" and waits for input itself.
func (p *process) sendEnv(cmd Command) bool {
	select {
	case <-p.gate.wantsEnv:
		_, _ = io.WriteString(p.channel, envInput(cmd.Env)) // if this fails, the command does not start
		return true
	case <-p.exited:
	case <-time.After(p.startLimit()):
	}
	return false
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

// drain waits for the output that follows the exit status, and returns an error if it did not all arrive.
//
// A background child can hold the streams open for ever. So drain stops once round trips
// show that the server has no backlog, or after more than any backlog could be.
func (p *process) drain(ctx context.Context) error {
	const pause, trickle, maxBacklog = 500 * time.Millisecond, 16 << 10, 16 << 20
	received := func() int64 { return p.stdout.settled() + p.stderr.settled() }
	start := received()
	for quietRounds := 0; ; {
		before := received()
		select {
		case <-p.drained:
			if p.conn.link.Cut() {
				return &Error{Status: Lost, Err: errors.New("the connection dropped after the command had ended, so its output may be incomplete")}
			}
			return nil
		case <-time.After(pause):
		}
		// If our own writer is slow, flow control pauses the server. That must not be taken for the end of the output.
		held := p.stdout.busy.Load() || p.stderr.busy.Load()
		p.conn.roundTrip()
		now := received()
		quietRounds++
		if held || now-before >= trickle {
			quietRounds = 0
		}
		switch {
		case closed(p.drained) || p.conn.Dropped():
		case quietRounds == 2 || now-start > maxBacklog:
			p.conn.busy.Store(true)
			return ErrBackground
		case ctx.Err() != nil:
			p.conn.busy.Store(true)
			return stopped(ctx, false)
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
	_ = p.stdout.detach()
	_ = p.stderr.detach()
	p.channel.release()
}
