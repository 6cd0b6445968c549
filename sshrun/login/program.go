package login

import (
	"bufio"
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
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// A proxyProgram is the running command of a Proxy, as an [sshrun.Stream].
type proxyProgram struct {
	proxy  *Proxy
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	reader *bufio.Reader
	// output holds stderr. It also holds stdout up to the SSH banner, since some programs print their errors there.
	output link.Preamble
	// preambleDone is closed once the SSH banner has arrived, or stdout has ended.
	preambleDone chan struct{}
	preambleOnce sync.Once
	exited       chan struct{}
	killed       atomic.Bool
	freeSlot     func()
}

const (
	// programGrace is how long to wait for a program to exit.
	programGrace = time.Second
	// sessionGrace is how long a program that is being stopped may take to print the id of a cloud session that it has
	// just started, which Proxy.Ended needs.
	sessionGrace = 3 * time.Second
)

func startProgram(proxy *Proxy, cmd *exec.Cmd, freeSlot func()) (*proxyProgram, error) {
	p := &proxyProgram{
		proxy:        proxy,
		cmd:          cmd,
		preambleDone: make(chan struct{}),
		exited:       make(chan struct{}),
		freeSlot:     freeSlot,
	}
	// Keep far more than is shown. A token is redacted by the name in front of it, so the name must not be cut off.
	p.output.Limit = 64 << 10
	// Unlike StdoutPipe, this pipe can still be read after Wait.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p.stdout = stdout
	cmd.Stdout = childEnd
	cmd.Stderr = &p.output
	cmd.WaitDelay = programGrace
	p.reader = bufio.NewReader(stdout)
	// A separate process group lets Close kill the program's children too. It also keeps Ctrl-C from killing the
	// tunnel, which is still needed to stop the remote command.
	cmd.SysProcAttr = newProcessGroup()
	p.stdin, err = cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // failure reads the result from ProcessState
		close(p.exited)
	}()
	return p, nil
}

func (p *proxyProgram) Read(b []byte) (int, error) {
	if p.proxy.PrintsPreamble && !p.output.Ended.Load() {
		p.skipPreamble()
	}
	n, err := p.reader.Read(b)
	p.output.Observe(b[:n])
	if err != nil || p.output.Ended.Load() {
		p.preambleOnce.Do(func() { close(p.preambleDone) })
	}
	if errors.Is(err, io.EOF) && !p.output.Ended.Load() {
		return n, cmp.Or(p.failure(), err)
	}
	return n, err
}

// skipPreamble reads whole lines, up to the SSH banner or the end of stdout.
func (p *proxyProgram) skipPreamble() {
	for {
		start, _ := p.reader.Peek(len("SSH-"))
		if len(start) == 0 {
			return
		}
		if string(start) == "SSH-" {
			p.output.Ended.Store(true)
			return
		}
		line, _ := p.reader.ReadSlice('\n') // the next Read gives the error again
		_, _ = p.output.Write(line)
	}
}

func (p *proxyProgram) Write(b []byte) (int, error) {
	n, err := p.stdin.Write(b)
	if err != nil && !p.output.Ended.Load() {
		return len(b), nil // it has exited: let Read collect the reason
	}
	return n, err
}

func (p *proxyProgram) CloseWrite() error { return p.stdin.Close() }

// These mark the failure of a proxy program that is ssh.
var (
	// ErrProxyDropped means that its own connection was dropped before login.
	ErrProxyDropped = errors.New("a bastion drops connections when it is busy (MaxStartups)")
	// ErrProxySilent means that it gave no reason.
	ErrProxySilent = errors.New("if it is ssh, leave out -q to see why")
)

// sshFailure is the exit status with which ssh reports an error of its own.
const sshFailure = 255

// wasDropped matches what ssh prints for a dropped connection.
var wasDropped = regexp.MustCompile(`kex_exchange_identification|banner exchange|Connection (closed|reset) by`)

// failure returns an error if the program failed by itself. It returns nil if the program is still running, was killed
// by Close, or exited normally.
func (p *proxyProgram) failure() error {
	if !p.waitExit() || p.killed.Load() {
		return nil
	}
	output := p.redactedOutput()
	if p.cmd.ProcessState.Success() && (output == "" || p.output.Ended.Load()) {
		return nil
	}
	err := fmt.Errorf("the proxy program ended with %s: %s", p.cmd.ProcessState, cmp.Or(output, "it printed nothing"))
	switch {
	case p.output.Ended.Load() || p.cmd.ProcessState.ExitCode() != sshFailure:
	case output == "":
		err = fmt.Errorf("%w; %w", err, ErrProxySilent)
	case wasDropped.MatchString(output):
		err = fmt.Errorf("%w; %w", err, ErrProxyDropped)
	}
	if p.proxy.Explain != nil {
		return p.proxy.Explain(err)
	}
	return err
}

var secretVariable = regexp.MustCompile(`^\w*(TOKEN|SECRET)\w*=(.+)`)

// redactedOutput returns the end of what the program printed, with any credentials hidden.
func (p *proxyProgram) redactedOutput() string {
	var secrets []string
	for _, entry := range p.cmd.Environ() {
		if m := secretVariable.FindStringSubmatch(entry); m != nil {
			secrets = append(secrets, m[2])
		}
	}
	redacted := redact.NewValues(secrets).Hide(redact.Credentials(p.output.String()))
	var end capped.Message
	_, _ = io.WriteString(&end, redacted)
	return end.String()
}

func (p *proxyProgram) waitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(programGrace):
		return false
	}
}

// Close lets the program end its session with the cloud, and then kills what is left of its process group.
func (p *proxyProgram) Close() error {
	defer p.freeSlot()
	p.stdin.Close()
	if p.proxy.Ended != nil {
		defer func() { p.proxy.Ended(p.output.Raw()) }()
		select {
		case <-p.preambleDone:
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
