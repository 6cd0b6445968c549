package sshrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// A Proxy is a program whose stdin and stdout lead to a host's SSH port.
type Proxy struct {
	// Command returns the program for one connection, not yet started and with no streams set.
	Command func(ctx context.Context, user string) (*exec.Cmd, error)
	// Slots, if not nil, limits the programs that run at once to its capacity. Proxies may share it.
	Slots chan struct{}
}

// reserve waits for a slot. The program that connect starts takes it over; otherwise release frees it.
func (p *Proxy) reserve(ctx context.Context, user string) (connect func(context.Context) (Stream, error), release func(), err error) {
	free := func() {}
	if p.Slots != nil {
		select {
		case p.Slots <- struct{}{}:
			free = func() { <-p.Slots }
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	taken := false
	connect = func(ctx context.Context) (Stream, error) {
		cmd, err := p.Command(ctx, user)
		if err != nil {
			return nil, &Error{Unreachable, ReasonGateway, err}
		}
		program, err := startProgram(cmd, free)
		if err != nil {
			return nil, &Error{Unreachable, ReasonGateway, err}
		}
		taken = true
		return program, nil
	}
	return connect, func() {
		if !taken {
			free()
		}
	}, nil
}

// A program is a running proxy, as a Stream.
type program struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	// said holds stderr, and stdout up to SSH's greeting, since some tunnel programs print their errors there.
	said    tail
	greeted atomic.Bool
	exited  chan struct{}
	killed  atomic.Bool
	free    func()
}

const programGrace = time.Second

func startProgram(cmd *exec.Cmd, free func()) (*program, error) {
	p := &program{cmd: cmd, exited: make(chan struct{}), free: free}
	// Unlike StdoutPipe, this pipe can still be read after Wait.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p.stdout, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, childEnd, &p.said, programGrace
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
	n, err := p.stdout.Read(b)
	if !p.greeted.Load() {
		before, _, greeted := bytes.Cut(b[:n], []byte("SSH-"))
		_, _ = p.said.Write(before)
		// x/crypto/ssh reads the greeting a byte at a time, so "SSH-" may arrive in pieces.
		p.greeted.Store(greeted || p.said.cutSuffix("SSH-"))
	}
	if errors.Is(err, io.EOF) && !p.greeted.Load() {
		return n, cmp.Or(p.failure(), err)
	}
	return n, err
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
	if said := p.said.String(); !p.cmd.ProcessState.Success() || said != "" && !p.greeted.Load() {
		return fmt.Errorf("the proxy program ended with %s: %s", p.cmd.ProcessState, cmp.Or(said, "it printed nothing"))
	}
	return nil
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
