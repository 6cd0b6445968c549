// Package hook runs the local commands that drain a host and put it back in service.
//
// A hook outlives a roster that is killed. Its parent is a small wrapper script that holds a lock
// and writes the exit status to a file, so a later roster process can wait for the hook and read its outcome.
package hook

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/internal/base/program"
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

// Run runs the hook, and returns its outcome. If ctx ends first, the hook is stopped.
//
// If an earlier process started the hook, Run waits for that one. It runs the hook again unless that one succeeded.
func (h Hook) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	lock, err := h.acquireLock(ctx)
	if err == nil && h.succeeded() {
		defer lock.Close()
		return h.outcome("0")
	}
	var status string
	if err == nil {
		status, err = h.runWrapped(ctx, lock)
	}
	switch {
	case ctx.Err() != nil:
		return h.stop(ctx)
	case err != nil:
		// The state folder may be full. A host must be restored anyway.
		return h.runWithoutFiles(ctx)
	}
	return h.outcome(status)
}

// Wait waits until the hook with the given Path is not running. It may have been started by any process.
func Wait(ctx context.Context, path string) error {
	file, err := os.Open(path + lockSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	return filelock.Wait(ctx, file)
}

// acquireLock waits until no wrapper holds the hook's lock, and takes it.
func (h Hook) acquireLock(ctx context.Context) (*os.File, error) {
	return filelock.Acquire(ctx, h.Path+lockSuffix)
}

// runWrapped runs the hook under a wrapper that inherits the lock, and returns its exit status.
// The status is "" if the wrapper was killed. An error means that the hook did not start, or that ctx has ended.
func (h Hook) runWrapped(ctx context.Context, lock *os.File) (status string, _ error) {
	_ = os.Remove(h.Path + statusSuffix) // these are left if an earlier try failed
	_ = os.Remove(h.Path + pidSuffix)
	cmd := exec.Command("/bin/sh", "-c", wrapper, "sh", h.Command, h.Path)
	cmd.Dir = h.Dir
	cmd.Env = h.Env
	cmd.ExtraFiles = []*os.File{lock}
	// In its own session the wrapper survives if roster is killed, and has no terminal on which it could block.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	lock.Close()
	if err != nil {
		return "", err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-exited:
	}
	if !cmd.ProcessState.Exited() {
		return "", nil
	}
	if h.readFile(pidSuffix) == "" {
		return "", errors.New("the hook's files cannot be written")
	}
	return strconv.Itoa(cmd.ProcessState.ExitCode()), nil
}

// runWithoutFiles runs the hook as an ordinary child, which another process could not wait for.
func (h Hook) runWithoutFiles(ctx context.Context) error {
	direct := program.Program{Args: []string{"/bin/sh", "-c", h.Command}, Dir: h.Dir, Env: h.Env, OnlyEnv: true,
		Timeout: timeLimit}
	err := direct.Run(ctx, h.Output, h.Output)
	if errors.Is(err, context.Canceled) {
		return sshrun.ErrStopped
	}
	return err
}

func (h Hook) succeeded() bool { return h.readFile(statusSuffix) == "0" }

// readFile returns the trimmed content of one of the hook's files, or "" if the file is missing.
func (h Hook) readFile(suffix string) string {
	content, _ := os.ReadFile(h.Path + suffix)
	return strings.TrimSpace(string(content))
}

// stop kills the hook after ctx has ended, and returns the error to report.
func (h Hook) stop(ctx context.Context) error {
	if !h.signalAndWait(syscall.SIGTERM) {
		h.signalAndWait(syscall.SIGKILL)
	}
	h.copyOutput()
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return sshrun.ErrStopped
	case h.succeeded(): // this machine may have slept through the time limit
		return nil
	}
	return &sshrun.Error{Status: sshrun.Timeout, Err: fmt.Errorf("it was stopped after %s", timeLimit)}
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
func (h Hook) outcome(status string) error {
	detail := ""
	if lastLine := h.copyOutput(); lastLine != "" {
		detail = ": " + lastLine
	}
	switch status {
	case "0":
		return nil
	case "":
		return &sshrun.Error{Status: sshrun.Lost, Err: errors.New("it was killed, and left no exit status" + detail)}
	default:
		return errors.New("exit " + status + detail)
	}
}
