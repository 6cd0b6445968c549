// Package hook runs the local commands that drain a host and put it back in service.
//
// A hook runs exactly once even if roster is killed. Its parent is a small wrapper script that holds a lock
// and writes the exit status to a file, so a later roster process can wait for the hook and read its outcome.
package hook

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/sshrun"
)

// timeLimit is how long a hook may run. It is generous because draining a host can take a long time.
const timeLimit = time.Hour

// The suffixes of a hook's files. All but the lock file are written by wrapper.sh.
const (
	lockSuffix   = ".lock"
	pidSuffix    = ".pid"
	outputSuffix = ".out"
	statusSuffix = ".status"
)

// A Hook is one run of a command on this machine.
type Hook struct {
	Command string
	// Dir is the folder that it runs in, and Env its whole environment.
	Dir string
	Env []string
	// Path is the common prefix of the hook's files. It must be unique to this run of the hook.
	Path string
	// Output receives the hook's stdout and stderr after the hook has ended.
	Output io.Writer
}

//go:embed wrapper.sh
var wrapper string

// Run starts the hook unless an earlier process has started it, waits for it, and returns its outcome. If ctx ends
// first, the hook is stopped. A hook that was interrupted counts as never having run, so the next Run starts it again.
func (h Hook) Run(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(h.Path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	lock, err := h.acquireLock(ctx)
	if err == nil && !h.wasStarted() {
		lock, err = h.start(ctx, lock)
	}
	if err != nil {
		if ctx.Err() != nil {
			return h.stop(ctx)
		}
		return err
	}
	defer lock.Close()
	return h.outcome()
}

// acquireLock waits until no wrapper holds the hook's lock, and takes it.
func (h Hook) acquireLock(ctx context.Context) (*os.File, error) {
	return filelock.Acquire(ctx, h.Path+lockSuffix)
}

// start starts a wrapper that inherits the lock. It waits for the wrapper to exit by acquiring the lock again.
func (h Hook) start(ctx context.Context, lock *os.File) (*os.File, error) {
	cmd := exec.Command("/bin/sh", "-c", wrapper, "sh", h.Command, h.Path)
	cmd.Dir = h.Dir
	cmd.Env = h.Env
	cmd.ExtraFiles = []*os.File{lock}
	// In its own session the wrapper survives if roster is killed, and has no terminal on which it could block.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	lock.Close()
	if err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // this only reaps the wrapper; the exit status is read from the status file
	return h.acquireLock(ctx)
}

func (h Hook) wasStarted() bool { return h.readFile(pidSuffix) != "" }

// readFile returns the trimmed content of one of the hook's files, or "" if the file is missing.
func (h Hook) readFile(suffix string) string {
	content, _ := os.ReadFile(h.Path + suffix)
	return strings.TrimSpace(string(content))
}

// stop kills the hook after ctx has ended, and returns the error to report.
func (h Hook) stop(ctx context.Context) error {
	exited := h.signalAndWait(syscall.SIGTERM) || h.signalAndWait(syscall.SIGKILL)
	h.copyOutput()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &sshrun.Error{Status: sshrun.Timeout, Err: fmt.Errorf("it was stopped after %s", timeLimit)}
	}
	if exited && h.readFile(statusSuffix) != "0" {
		// Forget that the hook was started, so that resuming the run starts it again.
		_ = os.Remove(h.Path + statusSuffix)
		_ = os.Remove(h.Path + pidSuffix)
	}
	return sshrun.ErrStopped
}

// signalAndWait signals the wrapper's process group, and reports whether the wrapper exits within two seconds.
func (h Hook) signalAndWait(signal syscall.Signal) bool {
	group, _ := strconv.Atoi(h.readFile(pidSuffix))
	// Signal only a wrapper that still holds the lock. After it exits, another process may reuse its id.
	if group > 1 && !h.exitsWithin(0) {
		_ = syscall.Kill(-group, signal)
	}
	return h.exitsWithin(2 * time.Second)
}

// exitsWithin reports whether the wrapper releases the lock before the timeout.
func (h Hook) exitsWithin(timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	lock, err := h.acquireLock(ctx)
	if err != nil {
		return false
	}
	return lock.Close() == nil
}

// copyOutput copies what the hook printed to h.Output, and returns the last line.
func (h Hook) copyOutput() string {
	file, err := os.Open(h.Path + outputSuffix)
	if err != nil {
		return ""
	}
	defer file.Close()
	tail := capped.Tail{Limit: 300}
	_, _ = io.Copy(io.MultiWriter(h.Output, &tail), file) // h.Output reports its own write errors
	text := strings.TrimSpace(string(tail.Bytes()))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// outcome copies the output of a hook that has ended, and returns an error unless its exit status is 0.
func (h Hook) outcome() error {
	detail := ""
	if lastLine := h.copyOutput(); lastLine != "" {
		detail = ": " + lastLine
	}
	switch status := h.readFile(statusSuffix); status {
	case "0":
		return nil
	case "":
		return &sshrun.Error{Status: sshrun.Lost, Err: errors.New("it was killed, and left no exit status" + detail)}
	default:
		return errors.New("exit " + status + detail)
	}
}
