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
)

// A process is a running remote command. It uses the SSH channel directly, because
// ssh.Session reports the exit status only after every child has closed stdout.
type process struct {
	conn           *Conn
	channel        *session
	as             As
	isHelper       bool
	delayInput     bool          // send the input only once the command has started
	filter         *outputFilter // nil for a raw command
	stdout, stderr sink
	inputErr       atomic.Pointer[error]

	drained chan struct{} // closed when both streams have ended
}

func newProcess(c *Conn, channel *session, filter *outputFilter, cmd Command) *process {
	p := &process{
		conn:       c,
		channel:    channel,
		as:         cmd.As,
		isHelper:   cmd.Helper,
		delayInput: filter != nil && cmd.Stdin != nil && !cmd.Helper,
		filter:     filter,
		stdout:     sink{w: cmp.Or(cmd.Stdout, io.Discard)},
		stderr:     sink{w: cmp.Or(cmd.Stderr, io.Discard)},
		drained:    make(chan struct{}),
	}
	var stdout, stderr io.Writer = &p.stdout, &p.stderr
	if filter != nil {
		filter.stdin = channel
		stdout = filter.newStream(stdout, stdoutStartMarker)
		stderr = filter.newStream(stderr, stderrStartMarker)
	}
	go func() {
		var stderrCopy sync.WaitGroup
		stderrCopy.Go(func() { copyOutput(stderr, channel.Stderr()) })
		copyOutput(stdout, channel)
		stderrCopy.Wait()
		close(p.drained)
	}()
	return p
}

// copyOutput is like io.Copy, but starts with a small buffer: most commands print little, and run on many hosts at
// once.
func copyOutput(to io.Writer, from io.Reader) {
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

// wait returns nil once the command has exited or its session has ended. It returns an error if it gives up first.
func (p *process) wait(ctx context.Context, hangUp <-chan struct{}) error {
	var switchedUser, started, wrongPassword <-chan struct{}
	var timeout <-chan time.Time
	switch {
	case p.delayInput:
		started = p.filter.started
		wrongPassword = p.filter.wrongPassword
		timeout = time.After(p.startTimeout())
	case p.as.Sudo:
		switchedUser = p.filter.switchedUser
		started = p.filter.started
		wrongPassword = p.filter.wrongPassword
		timeout = time.After(p.startTimeout())
	}
	for {
		select {
		case <-p.channel.exited:
			return nil
		case <-hangUp:
			if !isClosed(p.filter.started) {
				return p.filter.startError(nil, &p.stderr)
			}
			return io.ErrClosedPipe
		case <-switchedUser:
			switchedUser = nil
			timeout = nil
		case <-started: // a startup file may have redirected stderr, and with it sudo's marker
			started = nil
			timeout = nil
		case <-wrongPassword:
			return p.filter.startError(nil, &p.stderr)
		case <-timeout:
			// The status is Lost and not Failed, because sudo or the shell could still start the command.
			cause := p.filter.startError(nil, &p.stderr)
			return &Error{Status: Lost, Err: fmt.Errorf("the command had not started after %s: %w", p.startTimeout(), cause)}
		case <-ctx.Done():
			if isClosed(p.channel.exited) {
				return nil
			}
			return p.stop(ctx)
		}
	}
}

// startTimeout is how long the host may take to start the command.
func (p *process) startTimeout() time.Duration {
	if p.as.Sudo {
		return becomeTimeout
	}
	return p.conn.options.RequestTimeout
}

// outcome returns the error of a command that has exited. drainErr is what drain returned.
func (p *process) outcome(cmd Command, drainErr error) error {
	if p.filter != nil && !isClosed(p.filter.started) {
		if p.conn.Dropped() { // the start marker may have been lost with the connection
			return p.conn.lostError()
		}
		return p.filter.startError(p.channel.exit, &p.stderr)
	}
	// A raw command has no start marker, so search its output for a cloud image's "Please login as". Skip the search if
	// the command line contains those words, since the command may then print them itself.
	if p.filter == nil && !strings.Contains(cmd.Line, loginAdvicePrefix) {
		advice := cmp.Or(wrongUserError(p.stdout.shortOutput()), wrongUserError(p.stderr.shortOutput()))
		if advice != nil {
			return withExit(advice, p.channel.exit)
		}
	}
	allowed := cmd.AllowBackground && errors.Is(drainErr, ErrBackground)
	if drainErr != nil && !allowed {
		return withExit(drainErr, p.channel.exit)
	}
	if p.channel.exit.Code != 0 {
		return p.channel.exit
	}
	return p.streamError()
}

// ctrlD is the key that a terminal reads as the end of input.
const ctrlD = 4

// sendInput sends the command's variables and input. Under sudo it may first wait for the user to be switched: sudo
// would read the input as the password, and discards what is typed while it sets up a terminal.
func (p *process) sendInput(cmd Command) {
	if cmd.Sudo && (cmd.mayPrompt() || cmd.TTY) {
		select {
		case <-p.filter.switchedUser:
		case <-p.filter.started:
		case <-p.channel.exited:
			return
		}
	}
	ready := len(cmd.Env) == 0 || p.sendEnv(cmd)
	// Wait for the start marker, because a startup file that ends in "exec sh" would run the input as commands.
	if ready && p.delayInput {
		select {
		case <-p.filter.started:
		case <-p.channel.exited:
			return
		}
	}
	if ready && cmd.Stdin != nil {
		if _, err := io.Copy(ignoreErrors{p.channel}, &untilExit{cmd.Stdin, p.channel.exited}); err != nil {
			p.inputErr.Store(&err)
		}
	}
	// Input to a terminal cannot be closed, so type Ctrl-D every second to end any prompt. Wait before the first one
	// too, because sudo can hang on a key that arrives just as its command exits.
	for cmd.TTY && !cmd.Binary {
		select {
		case <-p.channel.exited:
			return
		case <-time.After(time.Second):
		}
		_, _ = p.channel.Write([]byte{ctrlD})
	}
	_ = p.channel.CloseWrite()
}

// sendEnv sends the variables once the host asks for them, so that a forced command or a startup file never reads them.
// It reports false if the host does not ask in time, as when a startup file ends in "exec sh" and waits for input
// itself.
func (p *process) sendEnv(cmd Command) bool {
	select {
	case <-p.filter.wantsEnv:
		_, _ = io.WriteString(p.channel, envInput(cmd.Env)) // if this fails, the command does not start
		return true
	case <-p.channel.exited:
	case <-time.After(p.startTimeout()):
	}
	return false
}

// ignoreErrors is a writer that never fails, so that a command may finish without reading all of its input.
type ignoreErrors struct{ io.Writer }

func (w ignoreErrors) Write(b []byte) (int, error) {
	_, _ = w.Writer.Write(b)
	return len(b), nil
}

// untilExit is a reader that ends once the command has exited.
type untilExit struct {
	io.Reader
	exited <-chan struct{}
}

func (r *untilExit) Read(b []byte) (int, error) {
	if isClosed(r.exited) {
		return 0, io.EOF
	}
	return r.Reader.Read(b)
}

// drain waits for the output that follows the exit status, and returns an error if it did not all arrive.
//
// A background child can hold the streams open forever. So drain gives up once two round trips show that the server has
// no output queued, or once it has received more than a server could have queued.
func (p *process) drain(ctx context.Context) error {
	const (
		pause      = 500 * time.Millisecond
		quietBytes = 16 << 10 // a round that brings less than this is quiet
		maxBacklog = 16 << 20
	)
	received := func() int64 { return p.stdout.bytesWritten() + p.stderr.bytesWritten() }
	start := received()
	for quietRounds := 0; ; {
		before := received()
		select {
		case <-p.drained:
			if p.conn.link.EndReported() {
				err := errors.New("the connection dropped after the command had ended, so its output may be incomplete")
				return &Error{Status: Lost, Err: err}
			}
			return nil
		case <-time.After(pause):
		}
		// If the caller's writer is slow, flow control pauses the server. Do not mistake that for the end of the
		// output.
		writerBusy := p.stdout.writing.Load() || p.stderr.writing.Load()
		p.conn.roundTrip()
		now := received()
		quietRounds++
		if writerBusy || now-before >= quietBytes {
			quietRounds = 0
		}
		switch {
		case isClosed(p.drained) || p.conn.Dropped():
		case quietRounds == 2 || now-start > maxBacklog:
			p.conn.hasLeftovers.Store(true)
			return ErrBackground
		case ctx.Err() != nil:
			p.conn.hasLeftovers.Store(true)
			return stopError(ctx, false)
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
