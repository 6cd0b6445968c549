package login

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/redact"
)

// A program is a running proxy, as a Stream.
type program struct {
	*Proxy
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	reader *bufio.Reader
	// said holds stderr, and stdout up to SSH's greeting, since some tunnel programs print their errors there.
	said    capped.Message
	greeted atomic.Bool
	// read is closed once the greeting has come, or stdout has ended.
	read     chan struct{}
	readOnce sync.Once
	exited   chan struct{}
	killed   atomic.Bool
	free     func()
}

const (
	programGrace = time.Second
	// sessionGrace is how long a program that is being stopped may take to name a session that it has just started.
	sessionGrace = 3 * time.Second
)

func startProgram(proxy *Proxy, cmd *exec.Cmd, free func()) (*program, error) {
	p := &program{Proxy: proxy, cmd: cmd, exited: make(chan struct{}), read: make(chan struct{}), free: free}
	p.said.Limit = 64 << 10 // far more than is shown, so that a long token does not lose the name by which it is hidden
	// Unlike StdoutPipe, this pipe can still be read after Wait.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p.stdout = stdout
	cmd.Stdout = childEnd
	cmd.Stderr = &p.said
	cmd.WaitDelay = programGrace
	p.reader = bufio.NewReader(stdout)
	// In a group of its own, its children can be ended too, and Ctrl-C does not
	// cut the tunnel that is needed to stop the remote command.
	cmd.SysProcAttr = ownGroup()
	p.stdin, err = cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // read from ProcessState
		close(p.exited)
	}()
	return p, nil
}

func (p *program) Read(b []byte) (int, error) {
	if p.PrintsPreamble && !p.greeted.Load() {
		p.skipChatter()
	}
	n, err := p.reader.Read(b)
	if !p.greeted.Load() {
		before, _, greeted := bytes.Cut(b[:n], []byte("SSH-"))
		_, _ = p.said.Write(before)
		// x/crypto/ssh reads the greeting a byte at a time, so "SSH-" may arrive in pieces.
		p.greeted.Store(greeted || p.said.CutSuffix("SSH-"))
	}
	if err != nil || p.greeted.Load() {
		p.readOnce.Do(func() { close(p.read) })
	}
	if errors.Is(err, io.EOF) && !p.greeted.Load() {
		return n, cmp.Or(p.failure(), err)
	}
	return n, err
}

// skipChatter reads whole lines, up to the greeting or the end of stdout.
func (p *program) skipChatter() {
	for start, _ := p.reader.Peek(4); len(start) > 0; start, _ = p.reader.Peek(4) {
		if string(start) == "SSH-" {
			p.greeted.Store(true)
			return
		}
		line, _ := p.reader.ReadSlice('\n') // the next Read gives the error again
		_, _ = p.said.Write(line)
	}
}

func (p *program) Write(b []byte) (int, error) {
	n, err := p.stdin.Write(b)
	if err != nil && !p.greeted.Load() {
		return len(b), nil // it has exited: let Read collect the reason
	}
	return n, err
}

func (p *program) CloseWrite() error { return p.stdin.Close() }

// failure describes a program that gave up by itself, or returns nil.
func (p *program) failure() error {
	if !p.waitExit() || p.killed.Load() {
		return nil
	}
	said := p.words()
	if p.cmd.ProcessState.Success() && (said == "" || p.greeted.Load()) {
		return nil
	}
	err := fmt.Errorf("the proxy program ended with %s: %s", p.cmd.ProcessState, cmp.Or(said, "it printed nothing"))
	if p.Explain != nil {
		return p.Explain(err)
	}
	return err
}

var secretVariable = regexp.MustCompile(`^\w*(TOKEN|SECRET)\w*=(.+)`)

// words returns the end of what the program said, with any credential hidden.
func (p *program) words() string {
	var secrets []string
	for _, entry := range p.cmd.Environ() {
		if m := secretVariable.FindStringSubmatch(entry); m != nil {
			secrets = append(secrets, m[2])
		}
	}
	var end capped.Message
	_, _ = io.WriteString(&end, redact.NewValues(secrets).In(redact.Credentials(p.said.String())))
	return end.String()
}

func (p *program) waitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(programGrace):
		return false
	}
}

// Close lets the program end its session with the cloud, and then kills all that is left of its group.
func (p *program) Close() error {
	defer p.free()
	p.stdin.Close()
	if p.Ended != nil {
		defer func() { p.Ended(p.said.Raw()) }()
		select {
		case <-p.read:
		case <-time.After(sessionGrace):
		}
	}
	p.stdout.Close()
	group := -p.cmd.Process.Pid
	select {
	case <-p.exited:
	case <-time.After(programGrace / 5):
		p.killed.Store(true)
		_ = syscall.Kill(group, syscall.SIGTERM)
		p.waitExit()
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
	p.waitExit()
	return nil
}
